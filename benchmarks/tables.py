"""Print Markdown tables row by row, because one row can take minutes to measure."""


def print_table_header(title: str, *columns: object) -> None:
    print(f"\n### {title}\n")
    print_table_row(*columns)
    print("|---" * len(columns) + "|")


def print_table_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
