"""The KWIK bar brawl: know when to say "I don't know"."""
