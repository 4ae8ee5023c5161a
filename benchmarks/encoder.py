"""Upwell's encoder beside sentence-transformers and fastembed, on the same model and tweets.

Each peer is installed in a temporary environment, and is timed at the best of several batch sizes.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict

from benchmarks import datasets
from benchmarks.serving import install_environment
from benchmarks.tables import print_table_header, print_table_row
from classifier.text import extract_body

TWEETS_FILE = "humaid/hurricane_harvey_2017/tweets.csv"
TWEET_COUNT = 3000
FASTEMBED_SETUP_TEMPLATE = """
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
TextEmbedding.add_custom_model(
    "same", PoolingType.MEAN, True, ModelSource(hf="Xenova/all-MiniLM-L6-v2"), 384, model_file="onnx/{}.onnx"
)
model = TextEmbedding("same")
encode = lambda texts, size: list(model.embed(texts, batch_size=size))
"""
# Each defines encode(texts, size). The first has no batch size to choose.
ENCODERS = {
    "Upwell": (
        (),
        "from classifier.encoder import load_encoder\nencode = lambda texts, _: load_encoder().encode(texts)",
    ),
    "sentence-transformers": (
        ("sentence-transformers", "torch==2.13.0"),
        "from sentence_transformers import SentenceTransformer\n"
        "model = SentenceTransformer('sentence-transformers/all-MiniLM-L6-v2', device='cpu')\n"
        "encode = lambda texts, size: model.encode(texts, batch_size=size)",
    ),
    "fastembed": (("fastembed",), FASTEMBED_SETUP_TEMPLATE.format("model")),
    "fastembed, given Upwell's int8 file": (
        ("fastembed",),
        FASTEMBED_SETUP_TEMPLATE.format("model_quantized"),
    ),
}
TIMING_SCRIPT = """
import json, sys, time, numpy
texts, rates = json.load(open(sys.argv[1])), []
encode(texts[:64], 32)
for size in (8, 32, 256):
    started = time.perf_counter()
    vectors = encode(texts, size)
    rates.append(len(texts) / (time.perf_counter() - started))
numpy.save(sys.argv[2], numpy.array(vectors))
print(max(rates))
"""


def main() -> None:
    train_records = [record for record in datasets.read_table(TWEETS_FILE) if record["split"] == "train"]
    records = train_records[:TWEET_COUNT]
    labels = [record["labels"] for record in records]
    print_table_header(
        f"{TWEET_COUNT:,} HumAID tweets", "Encoder", "Tweets a second", "Macro-F1, 5-fold logistic regression"
    )
    with TemporaryDirectory() as temporary_directory:
        texts_path = Path(temporary_directory) / "texts.json"
        vectors_path = Path(temporary_directory) / "vectors.npy"
        # Remove links for every encoder, so that all get the same tokens.
        texts_path.write_text(json.dumps([extract_body(record["text"]) for record in records]))
        for name, (requirements, setup_code) in ENCODERS.items():
            python = (
                install_environment(requirements[0], *requirements) / "python"
                if requirements
                else sys.executable
            )
            tweets_per_second = float(
                subprocess.check_output(
                    [python, "-c", f"{setup_code}\n{TIMING_SCRIPT}", texts_path, vectors_path]
                )
            )
            classifier = LogisticRegression(alpha=0.1, class_weight="balanced", max_iter=1000)
            predicted = cross_val_predict(classifier, np.load(vectors_path), labels)
            print_table_row(
                name, f"{tweets_per_second:,.0f}", f"{f1_score(labels, predicted, average='macro'):.3f}"
            )


if __name__ == "__main__":
    main()
