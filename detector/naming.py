"""Naming of a candidate: its discriminative terms, name, description and nearest known class."""

from collections import Counter
from difflib import get_close_matches
from itertools import pairwise

import numpy as np

from classifier.problem import normalize_rows
from detector.abstractions import ALL_WORDS
from detector.corpus import PreparedCorpus
from detector.lexicon import FILLER_WORDS, STOP_WORDS
from detector.parameters import (
    HIDDEN_CLASS_WEIGHT,
    MAX_BIGRAMS,
    MAX_CONTRAST_TWEETS,
    MAX_DESCRIPTION_TERMS,
    MAX_DISCRIMINATIVE_TERMS,
    MAX_NAME_TERMS,
    MAX_NAMING_TWEETS,
    MIN_BIGRAM_COUNT,
    MIN_COLLOCATION_RATE,
    MIN_RANKING_LENGTH,
    MIN_SPELLING_SIMILARITY,
    MIN_TERM_COUNT,
    MIN_TERM_LIFT,
    MIN_TERM_RATE,
    NAMING_BACKGROUND_SIZE,
    RANKING_LENGTH_RATIO,
)
from detector.scan.statistic import compute_bernoulli_kl
from detector.terms import TermMatrix, split_words, stem_word
from detector.types import (
    MAX_RANKED_TWEETS,
    TOP_TWEET_COUNT,
    Candidate,
    FloatArray,
    IndexArray,
    Proposal,
    ProposalKind,
)

_NAME_STOP_WORDS = STOP_WORDS | FILLER_WORDS


def find_discriminative_terms(
    terms: TermMatrix,
    foreground_rows: IndexArray,
    background_rows: IndexArray,
    limit: int = MAX_DISCRIMINATIVE_TERMS,
) -> tuple[str, ...]:
    """Return up to `limit` terms that are frequent in `foreground_rows` and rarer in `background_rows`.

    They are in descending order of the Kullback-Leibler divergence between their two rates.
    """
    foreground_counts = terms.select_rows(foreground_rows).compute_frequencies().astype(np.float64)
    foreground_rates = foreground_counts / max(len(foreground_rows), 1)
    background_counts = terms.select_rows(background_rows).compute_frequencies()
    background_rates = (background_counts + 1.0) / (len(background_rows) + 2)
    frequent_mask = foreground_counts >= max(MIN_TERM_COUNT, MIN_TERM_RATE * len(foreground_rows))
    columns = np.flatnonzero(frequent_mask & (foreground_rates >= MIN_TERM_LIFT * background_rates))
    divergences = compute_bernoulli_kl(foreground_rates[columns], background_rates[columns])
    ranked_names = terms.names[columns[np.argsort(-divergences, kind="stable")]]
    return tuple(name for name in ranked_names if not name.isdigit() and name not in FILLER_WORDS)[:limit]


def build_proposal(corpus: PreparedCorpus, candidate: Candidate, abstraction: str) -> Proposal:
    """Return `candidate` as a proposal, named by its terms under `abstraction`."""
    top_rows = candidate.rows[: min(MAX_NAMING_TWEETS, max(candidate.size, TOP_TWEET_COUNT))]
    other_rows = np.setdiff1d(np.arange(len(corpus)), candidate.rows[: max(candidate.size, len(top_rows))])
    # Every proposal uses the same background sample, so that spaCy tags it only once.
    background_rows = other_rows[other_rows % (len(corpus) // NAMING_BACKGROUND_SIZE + 1) == 0]
    texts = [corpus.texts[row] for row in (*top_rows, *background_rows)]
    foreground_indices, background_indices = np.split(np.arange(len(texts)), [len(top_rows)])
    terms_by_abstraction = {
        key: find_discriminative_terms(corpus.words, top_rows, other_rows)
        if key == ALL_WORDS
        else find_discriminative_terms(
            TermMatrix.from_documents(corpus.term_extractor.extract_terms(key, texts)),
            foreground_indices,
            background_indices,
        )
        for key in corpus.term_extractor.titles
    }
    terms = terms_by_abstraction[abstraction] or terms_by_abstraction[ALL_WORDS]
    phrases = _extract_phrases(terms, texts[: len(top_rows)])
    nearest_class, contrast_rows = _find_nearest_class(corpus, candidate.kind, top_rows, other_rows)
    ranking_length = min(
        MAX_RANKED_TWEETS, max(MIN_RANKING_LENGTH, round(RANKING_LENGTH_RATIO * candidate.size))
    )
    scores: FloatArray = candidate.scores[:ranking_length].astype(np.float64)
    return Proposal(
        kind=candidate.kind,
        name=_capitalise_first_letter(", ".join(phrases[:MAX_NAME_TERMS])) or "Unnamed theme",
        description=f"Tweets that mention {_format_alternatives(phrases[:MAX_DESCRIPTION_TERMS])}."
        if terms
        else "",
        triggered=candidate.triggered,
        p_value=candidate.p_value,
        size=candidate.size,
        ids=tuple(corpus.ids[candidate.rows[:ranking_length]].tolist()),
        scores=tuple(scores.round(3).tolist()),
        terms=terms,
        terms_by_abstraction=terms_by_abstraction,
        evidence=candidate.evidence,
        nearest_class=nearest_class,
        contrast_ids=tuple(corpus.ids[contrast_rows].tolist()),
    )


def _find_nearest_class(
    corpus: PreparedCorpus, kind: ProposalKind, top_rows: IndexArray, other_rows: IndexArray
) -> tuple[int | None, IndexArray]:
    """Return the class whose centroid is nearest to that of `top_rows`, and its most typical rows."""
    other_rows = other_rows[corpus.has_class[other_rows]]
    if not len(other_rows):
        return None, other_rows
    space, class_masks = corpus.space.select_rows(other_rows), corpus.class_masks[other_rows]
    centroids = normalize_rows(space.compute_weighted_sum(class_masks).T)
    similarities: FloatArray = centroids @ corpus.space.compute_centroid(top_rows)
    if kind == "hidden":
        # A candidate inside a class is nearest to that class, whatever its centroid.
        similarities = similarities + HIDDEN_CLASS_WEIGHT * corpus.class_masks[top_rows].mean(axis=0)
    similarities[~class_masks.any(axis=0)] = -np.inf
    class_index = int(similarities.argmax())
    similarity_order = np.argsort(-space.project_onto(centroids[class_index]), kind="stable")
    member_indices = similarity_order[class_masks[similarity_order, class_index]]
    return class_index, other_rows[member_indices[:MAX_CONTRAST_TWEETS]]


def _extract_phrases(terms: tuple[str, ...], texts: list[str]) -> list[str]:
    """Return one variant of each term, extended to its collocation in `texts` if it has one."""
    tokenized_texts = [" ".join(split_words(text)).lower().split() for text in texts]
    unigram_counts = Counter(word for words in tokenized_texts for word in set(words))
    bigram_counts = Counter(bigram for words in tokenized_texts for bigram in dict.fromkeys(pairwise(words)))
    frequent_bigrams = [
        (bigram, count)
        for bigram, count in bigram_counts.most_common(MAX_BIGRAMS)
        if count >= MIN_BIGRAM_COUNT and _NAME_STOP_WORDS.isdisjoint(bigram)
    ]
    phrases = []
    used_words: list[str] = []
    for term in terms:
        collocations = (
            bigram
            for bigram, count in frequent_bigrams
            if term in bigram and count >= MIN_COLLOCATION_RATE * max(map(unigram_counts.__getitem__, bigram))
        )
        words = next(collocations, term.split())
        if not any(_is_variant_of_any(word, used_words) for word in words):
            used_words += words
            phrases.append(" ".join(words))
    return phrases


def _is_variant_of_any(word: str, other_words: list[str]) -> bool:
    """Return whether `word` shares a stem or a similar spelling with one of `other_words`."""
    return stem_word(word) in map(stem_word, other_words) or bool(
        get_close_matches(word, other_words, cutoff=MIN_SPELLING_SIMILARITY)
    )


def _capitalise_first_letter(text: str) -> str:
    return text[:1].upper() + text[1:]


def _format_alternatives(terms: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(terms[:-1]), terms[-1]]))
