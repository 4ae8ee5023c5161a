"""Word lists for filtering terms. No trigger depends on the tweets' language."""

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from detector.places.lexicon import parse_word_set

# Words in scikit-learn's stop list that are informative in a disaster.
_DOMAIN_WORDS = parse_word_set("fire found call empty full help bill system alone move")

STOP_WORDS = (ENGLISH_STOP_WORDS - _DOMAIN_WORDS) | parse_word_set(
    """
    rt amp gt lt http https htt ht just did does doing don didn doesn isn im ive ll ve said says say got like
    pls plz dont u ur oh things thing new today really know let
    el la los las del en que por para con una un es se al lo su le les des du et est pour dans
    sur il di da che per non na ng sa ang mga os em um uma ko ka ke ki hai
    है हैं में के की का को से और पर ने भी ही यह ये तो हो कि था थे थी इस एक लिए कर रहे रहा रही गया गए जो हम आप
    नहीं आज अब जी या हुए
    छ छन् र मा ले पनि यो त नै हुन गर्न भएको लागि
    في من على إلى عن أن ما لا هذا مع
    """
)

# These words indicate irrelevant tweets, so they remain features, but never name a proposal.
FILLER_WORDS = parse_word_set(
    """
    lol lmao lmfao omg smh wtf haha hahaha idk ok okay yeah yea ya yo bro dude gonna wanna gotta tho
    damn shit fuck fucking fuckin bitch ass
    """
)
