"""*Lists* an env: finds its transition table by running its code for every value of every draw.

`forks`, `generators` and `uniform` take over the env's random draws, and `paths` enumerates them
for one call. `inventory` and `states` save and load the env's state. `search` visits every state,
`time_limits` and `merging` shrink the result, and `game` makes a table of it. Start at `listing`.
"""
