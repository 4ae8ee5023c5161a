"""The flat exports of doccano."""

from collections.abc import Container

from annotator.formats.platforms.base import JsonObject, LabellingTool, drop_keys, get_objects


def _has_export_columns(columns: Container[str]) -> bool:
    return "Comments" in columns or "annotation_approver" in columns


def _clean_record(exported_record: JsonObject) -> JsonObject:
    record = drop_keys(exported_record, ("Comments", "annotation_approver"))
    if comments := exported_record.get("Comments"):
        record["Comments"] = comments
    if isinstance(record.get("annotations"), list):
        # Old versions export the ids of labels, not their names.
        record["label"] = [annotation.get("label") for annotation in get_objects(record, "annotations")]
        record["metadata"] = record.pop("meta", None)
        del record["annotations"]
    return record


DOCCANO = LabellingTool("doccano", ("Comments", "annotation_approver"), _has_export_columns, _clean_record)
