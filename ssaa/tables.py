"""Tables for spreadsheets."""

import pandas as pd


def as_csv(table: pd.DataFrame, header: bool = True) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe.

    >>> as_csv(pd.DataFrame({"text": ["=1+1", "a=b"], "slant": [-3.0, 1 / 3]})).decode().split()
    ['text,slant', "'=1+1,-3", 'a=b,0.33333']
    """
    texts = [name for name in table if pd.api.types.is_string_dtype(table[name])]
    inert = table.assign(**{name: table[name].str.replace(r"^( *[-=+@\t\r])", r"'\1", regex=True) for name in texts})
    return inert.to_csv(index=False, header=header, float_format="%.5g", lineterminator="\n").encode(errors="replace")
