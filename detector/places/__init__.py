"""Toponym recognition and resolution, against a world gazetteer and a team's own list."""

from detector.places.gazetteer import Gazetteer
from detector.places.types import Place

__all__ = ["Gazetteer", "Place"]
