"""Decodes the bytes of a file that a user saved."""

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def decode(content: bytes) -> str:
    """Returns the text, in whichever of the supported encodings the library finds."""
    from charset_normalizer import from_bytes

    # The library judges samples as prose, and would take check marks for Windows-1252. With empty
    # samples, a byte order mark decides, and otherwise the first encoding that fits.
    matches = from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    return str(matches.best())
