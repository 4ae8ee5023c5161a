from detector.near_duplicates import group_near_duplicates
from detector.terms import TermMatrix, extract_content_words


def test_truncated_and_retagged_tweets_are_near_duplicates_but_another_report_is_not():
    texts = [
        "Bridge over Melamchi river collapses, cutting twelve villages off from supplies and doctors",
        "RT @news: Bridge over Melamchi river collapses, cutting twelve villages off from supplies and doc…",
        "#NOW Bridge over Melamchi river collapses, cutting twelve villages off from supplies and doctors",
        "Bridge over Trishuli river reopens to buses",
        "",
        "",
    ]
    words = TermMatrix.from_documents(map(extract_content_words, texts))
    assert group_near_duplicates(words).tolist() == [0, 0, 0, 1, 2, 3]
