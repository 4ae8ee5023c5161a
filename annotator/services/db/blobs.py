"""Binary data stored in the database, so that it commits together with the rows that refer to it."""

from annotator.models.projects import Blob, Project


def save_blob(project: Project, key: str, data: bytes) -> None:
    if not Blob.objects.filter(project=project, key=key).update(data=data):
        Blob.objects.create(project=project, key=key, data=data)


def load_blob(project_id: int, key: str) -> bytes | None:
    data = Blob.objects.filter(project_id=project_id, key=key).values_list("data", flat=True).first()
    return None if data is None else bytes(data)


def delete_blobs(project: Project, *keys: str) -> None:
    Blob.objects.filter(project=project, key__in=keys).delete()
