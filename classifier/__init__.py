"""Text features, models and the self-training loop. Usable without Django."""

import os

# Both libraries read these variables on import, so they are set before any module of this package runs.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
