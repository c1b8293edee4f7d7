"""
Finds a name, an address or a reference wherever private text is kept, and erases what holds it.

`matching`, `unpacking` and `values` find it in a text, a file or a column. `places` lists where to look and how each
place is erased, and `columns` accounts for every other column. `searching` and `erasing` are the worker's steps, and
`actions` is what the pages, the API and the command call.
"""
