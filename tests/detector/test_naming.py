import numpy as np

from detector.naming import find_discriminative_terms
from detector.terms import TermMatrix


def test_filler_words_are_not_discriminative_terms():
    terms = TermMatrix.from_documents([["lol", "siren"]] * 10 + [["water"]] * 30)
    assert find_discriminative_terms(terms, np.arange(10), np.arange(10, 40)) == ("siren",)
