"""spaCy's named entities and parts of speech, where the extra `entities` is installed."""

import os
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from classifier.text import extract_body
from detector.types import DetectionError

DEFAULT_SPACY_MODEL = "en_core_web_sm"
MAX_CACHED_TEXTS = 100_000
TITLES = {
    "people": "People",
    "organisations": "Organisations",
    "locations": "Locations",
    "nouns": "Nouns",
    "verbs": "Verbs",
    "adjectives": "Adjectives",
}
_ABSTRACTION_BY_ENTITY = {"PERSON": "people", "ORG": "organisations", "GPE": "locations", "LOC": "locations"}
_ABSTRACTION_BY_PART_OF_SPEECH = {"NOUN": "nouns", "VERB": "verbs", "ADJ": "adjectives"}


def is_spacy_available() -> bool:
    """Return whether spaCy and its model are installed, without the slow import of spaCy."""
    model_name = _get_model_name()
    return bool(
        find_spec("spacy")
        and (Path(model_name).is_dir() or (model_name.isidentifier() and find_spec(model_name)))
    )


def tag_texts(texts: Sequence[str]) -> list[dict[str, list[str]]]:
    """Return each text's terms under each key of `TITLES`."""
    pipeline, terms_cache = _load_pipeline(_get_model_name())
    if len(terms_cache) > MAX_CACHED_TEXTS:
        terms_cache.clear()
    uncached_texts = [text for text in dict.fromkeys(texts) if text not in terms_cache]
    documents = pipeline.pipe(map(extract_body, uncached_texts), batch_size=64)
    terms_cache.update(zip(uncached_texts, map(_extract_terms, documents), strict=True))
    return [terms_cache[text] for text in texts]


def _extract_terms(document: Any) -> dict[str, list[str]]:
    terms: dict[str, list[str]] = {key: [] for key in TITLES}
    for entity in document.ents:
        if entity.label_ in _ABSTRACTION_BY_ENTITY:
            terms[_ABSTRACTION_BY_ENTITY[entity.label_]].append(entity.text.lower().removeprefix("the "))
    for token in document:
        if token.pos_ in _ABSTRACTION_BY_PART_OF_SPEECH and token.is_alpha and not token.is_stop:
            terms[_ABSTRACTION_BY_PART_OF_SPEECH[token.pos_]].append(token.lower_)
    return terms


def _get_model_name() -> str:
    return os.environ.get("UPWELL_SPACY_MODEL") or DEFAULT_SPACY_MODEL


@cache
def _load_pipeline(model_name: str) -> tuple[Any, dict[str, dict[str, list[str]]]]:
    """Return the spaCy pipeline and its cache of terms by text, which six abstractions share."""
    import spacy

    try:
        return spacy.load(model_name, exclude=["parser", "lemmatizer"]), {}
    except OSError as error:
        raise DetectionError(
            f"The spaCy model {model_name} could not be loaded. Check UPWELL_SPACY_MODEL."
        ) from error
