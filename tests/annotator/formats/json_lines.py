import json


def to_json_lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)
