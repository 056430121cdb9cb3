"""What the ending of a file's name says about the table in it."""

DELIMITED = (".csv", ".tsv")
OBJECTS = (".json", ".jsonl", ".ndjson")
WORKBOOKS = (".xlsx", ".xlsm")
UNREAD_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
UNREAD_OTHERS = (".yaml", ".yml", ".parquet")

ANY_WORKBOOK = (*WORKBOOKS, *UNREAD_WORKBOOKS)
NEVER_A_PROMPT = (*DELIMITED, *ANY_WORKBOOK, ".jsonl", ".ndjson", ".parquet")
"""A prompt may be written as JSON or YAML."""
