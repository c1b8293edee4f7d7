"""
A finder's result as a table: its columns, how their cells are filled, and people's corrections.

`columns`, `spans`, `candidates` and `picks` are plain Python, and lead from a statement to its cells. `filling` stores
those, `checks` stores what people say of them, and `rows` puts both together as plain data for pages and exports.
"""
