"""The detector's tuned constants, each with its meaning.

A section's heading gives the data that its values were chosen on:

- "Benchmark": seeds 0 to 3 of `benchmarks.detector` (StackOverflow titles, Banking77, Reuters-21578 by
  country and five HumAID events). That is recorded for the scan as a whole, not for each value.
- "Set by judgement": no data or experiment is recorded.

Numerical guards, cache sizes and the output lengths in `detector.types` are not tuned and are not listed.
"""

import numpy as np

# Triggering and minimum input. Set by judgement.

FAMILYWISE_ERROR_RATE = 0.05  # Sum of the significance levels of all of a project's detections.
MIN_TWEET_COUNT = 20  # Distinct tweets that a detection needs.
MIN_LABEL_COUNT = 20  # Sampled labels that the scan needs; with fewer, clusters are listed.
RECOMMENDED_LABEL_COUNT = 200  # With fewer, an untriggered result asks for more labels.
WEAK_P_VALUE = 0.5  # Candidates above it are listed after those without a p-value.
REPROPOSAL_GROWTH_FACTOR = 2  # Growth in size at which a rejected proposal returns.
SCRIPT_RATE_DIVISOR = 10  # A script is excluded below the overall labelled rate divided by this.

# Near-duplicates. Set by judgement.

MINHASH_BANDS = 16  # Locality-sensitive hash tables.
HASHES_PER_BAND = 3  # MinHash values combined into one bucket key.
MIN_OVERLAP_OF_SHORTER = 0.8  # Shared fraction of the shorter tweet's IDF weight.
MIN_OVERLAP_OF_LONGER = 0.5  # Shared fraction of the longer tweet's IDF weight.
MIN_JACCARD = 0.7  # Jaccard similarity of recurring words, the alternative to the overlap test.
MIN_SHARED_WORDS = 5  # Words that a pair must share; the Jaccard test needs one more.
MIN_IDENTICAL_GROUP_SIZE = 20  # Group size from which identical short tweets are duplicates.

# Feature space. Benchmark.

STEM_LENGTH = 5  # Characters that truncation stemming keeps.
MAX_UNSTEMMED_LENGTH = 3  # Words up to this length are their own stem.
MIN_DOCUMENT_FREQUENCY = 2  # Tweets that a term must occur in to get a TF-IDF column.
LSA_DIMENSIONS = 100  # Components that replace missing sentence vectors.
LSA_ITERATIONS = 2  # Power iterations of the randomised SVD.
FOLD_COUNT = 5  # Cross-validation folds for out-of-fold scores.
RIDGE_ITERATIONS = 12  # Default number of conjugate-gradient steps.
CLASS_SCORE_PENALTY = 1  # L2 penalty of the out-of-fold class scores.
CLASS_SCORE_ITERATIONS = 8  # Conjugate-gradient steps of the out-of-fold class scores.

# Scan regions. Benchmark.

MAX_TWEET_CENTROIDS = 300  # Ball centres that start from a random tweet.
MAX_TERM_CENTROIDS = 600  # Ball centres that are the mean of a term's tweets.
MIN_REGION_TERM_FREQUENCY = 10  # Tweets that a term must occur in to define a region.
MEAN_SHIFT_NEIGHBOUR_COUNTS = (10, 30)  # Neighbours averaged in each mean-shift step.
MEAN_SHIFT_SAMPLE_SIZE = 10_000  # Tweets that mean shift searches.
MEAN_SHIFT_SIZE_DIVISOR = 4  # A neighbourhood holds at most that sample divided by this.
MIN_BALL_SIZE = 15  # Lower bound on the tweets of the smallest ball.
MAX_FIRST_BALL_SIZE = 45  # Upper bound on the tweets of the smallest ball.
FIRST_BALL_LABEL_COUNT = 3  # Labels that the smallest ball is expected to hold, within those bounds.
BALL_GROWTH_FACTOR = 1.5  # Ratio of consecutive ball sizes.
BALL_SIZE_COUNT = 10  # Nested balls around each centre.
BALL_SIZE_DIVISOR = 3  # A ball holds at most the scanned tweets divided by this.
POOL_TWEETS_PER_LABEL = 15  # Unlabelled tweets sampled for each labelled one; more add little power.
MIN_POOL_SAMPLE_SIZE = 5_000  # Lower bound on that sample.

# Propensity model. Benchmark.

PROPENSITY_L2_PENALTY = 0.3  # L2 penalty of the covariates' coefficients.
INTERCEPT_L2_PENALTY = 1e-3  # L2 penalty of the intercept.
MAX_NEWTON_ITERATIONS = 12  # Limit on Newton steps.
MAX_NEWTON_STEP = 3  # Largest change of a coefficient in one step.
NEWTON_TOLERANCE = 0.01  # Step size at which the fit has converged.
CLASS_SCORE_FLOOR = 0.1  # Class score at which a class's covariate starts to rise from 0.
CLASS_SCORE_RANGE = 0.5  # Further rise in score over which it reaches 1.
CLASS_MIXTURE_SHARPNESS = 8  # Inverse softmax temperature for tweets that fit no class.
MIN_REFERENCE_CLASS_LABELS = 10  # Labels that a class needs to inform the propensity floor.
PROPENSITY_FLOOR_RATIO = 0.5  # The floor, as a multiple of the lowest labelled rate of such a class.
MAX_PERIODS = 6  # Periods with separate labelled rates.
MIN_PERIOD_SIZE = 10  # Tweets in a period.
MIN_PERIOD_LIKELIHOOD_GAIN = 15  # Log-likelihood gain that a change point must bring.
PERIOD_COVARIATE_SCALE = 3  # Scale of the period indicators, which weakens their L2 penalty.

# Scan statistic. Benchmark.

PERMUTATION_COUNT = 100  # Permutations that locate the null distribution.
GUMBEL_SCALE = 1.1  # Scale of the null distribution of the maximum statistic.
MIN_NULL_DEFICIT_Z = 2  # Standard deviations of deficit from which a permuted region is scored.
MIN_NULL_STATISTIC = 2.0  # Lower bound on a permutation's maximum statistic.
MIN_RESIDUAL_VARIANCE_RATIO = 0.05  # Fraction of a region's variance that fitting cannot remove.
VARIANCE_SMOOTHING = 0.2  # Added to a region's variance before dividing by it.
MIN_SURPLUS_VARIANCE = 3  # Variance from which a region informs the surplus estimate.
SURPLUS_Z_MARGIN = 2  # Standard deviations of surplus that are attributed to chance.
SURPLUS_QUANTILE = 0.98  # Quantile of the regions' surpluses that is the estimate.
SURPLUS_BASELINE = 0.1  # Log-odds subtracted from it; random labels seldom reach this.

# Scan tests and their tolerances for labelling bias. Benchmark.

MIN_OUTCOME_COUNT = 5  # Tweets of each outcome that a test needs.
# Relative shares of the significance level. With a single period, the global test has weight 1.
GLOBAL_TEST_WEIGHT = 0.1
SAME_PERIOD_TEST_WEIGHT = 0.5
LAST_LABEL_TEST_WEIGHT = 0.4
NO_CLASS_TEST_WEIGHT = 0.25
ACTIVE_PERIOD_DIVISOR = 20  # A period is active above the highest labelled rate divided by this.
MIN_UNCERTAINTY_BIAS = 0.15  # Negated margin coefficient above which uncertainty sampling is assumed.
# Log-odds per unit of each bias: (constant, slope per standard deviation above FAMILIARITY_THRESHOLD).
CLASS_BIAS_TOLERANCE = np.array([0.25, 0.2])
MARGIN_BIAS_TOLERANCE = np.array([0.2, 1.8])
UNEXPLAINED_BIAS_TOLERANCE = np.array([4.0, 6.0])
MAX_BIAS_TOLERANCE = np.array([1.5, 3.0])  # Upper bound on the class and unexplained tolerances.
UNEXPLAINED_BIAS_DAMPING = 1.5  # The bias is scaled by min(1, this × the unlabelled rate).
OUTLIER_MIN_STATISTIC = 10  # A region is left out of bias estimates above this statistic...
OUTLIER_MAX_LABEL_RATIO = 0.1  # ...if it also has less than this fraction of its expected labels.

# Drift tolerance, in log-odds. Benchmark, and also seeds 100 to 102 on all five HumAID events.

BASE_DRIFT_TOLERANCE = 0.5  # Default tolerance of any region.
FAMILIARITY_THRESHOLD = -0.6  # Familiarity, in standard deviations, above which tolerances grow.
DRIFT_FAMILIARITY_SLOPE = 3.0  # Growth of the default tolerance per standard deviation.
NOVELTY_THRESHOLD = -0.95  # Familiarity above which the new-class tolerance grows.
DRIFT_NOVELTY_SLOPE = 4.0  # Its growth per standard deviation.
MIN_PERSISTENT_RANK_STD = 0.26  # Spread of time ranks below which a region is transient; uniform is 0.29.
DRIFT_TRANSIENCE_SLOPE = 16.0  # Growth per unit of spread below that.
DRIFT_REGION_SIZE_SLOPE = 0.5  # Growth from an empty region to the largest.
GLOBAL_SHIFT_THRESHOLD = -0.25  # Mean familiarity of the window below which all topics have shifted.
DRIFT_GLOBAL_SHIFT_SLOPE = 3.0  # Growth per standard deviation below that.
LABELLING_END_QUANTILE = 0.95  # Quantile of the labelled tweets' times at which labelling ended.
WINDOW_END_QUANTILE = 1 / 3  # Quantile of the later tweets' times at which the window ends.

# Search and expansion of a region into a candidate. Benchmark.

MAX_PROPOSALS = 6  # Candidates from one scan.
MIN_LISTED_PROPOSALS = 2  # Candidates listed whatever their p-values.
MAX_LISTED_P_VALUE = 0.05  # Past those, the search stops after a candidate above this.
MAX_SCAN_ATTEMPTS = 14  # Regions examined, plus one for each excluded candidate.
MIN_REGION_STATISTIC = 0.1  # The search stops when no region reaches this.
MAX_INCOHERENT_REGIONS = 3  # Incoherent regions after which the no-class test is dropped.
MIN_RELATIVE_COHESION = 0.7  # A no-class candidate's cohesion, relative to the median class's.
MIN_REGION_OVERLAP = 0.2  # Shared fraction of the smaller region for a region to contribute seeds.
MAX_SEED_REGIONS = 100  # Regions that contribute seeds.
MIN_SEED_TEMPERATURE = 1.5  # Lower bound on the softmax temperature of those regions' weights.
SEED_TEMPERATURE_RATIO = 0.1  # That temperature, as a fraction of the best statistic.
MIN_CORE_SEED_WEIGHT = 0.5  # Seed weight above which a tweet is in the core.
MIN_POSITIVE_SEED_WEIGHT = 0.3  # Seed weight above which a tweet has sample weight 1.
NEGATIVE_SAMPLE_WEIGHT = 3  # Sample weight of a known negative.
BACKGROUND_SAMPLE_WEIGHT = 0.2  # Sample weight of any other tweet.
MIN_SEED_COUNT = 5  # Seeds kept between rounds.
SEED_ROUNDS = 2  # Rounds of fitting and reselecting seeds.
MIN_SEED_PENALTY = 10  # Lower bound on that fit's L2 penalty.
SEEDS_PER_PENALTY_UNIT = 5  # That penalty is the seed count divided by this.
EXPANSION_RIDGE_ITERATIONS = 6  # Conjugate-gradient steps of every fit in this section.
DEFICIT_PENALTY = 10  # L2 penalty of the fit to the propensity residuals.
MAX_PRIOR_SCORE = 1.25  # Upper bound on the prior that this fit adds to a tweet's score.
REFINEMENT_ROUNDS = 3  # Rounds that narrow an unbounded region to one topic.
REFINEMENT_PENALTY = 100  # L2 penalty of those rounds.
CORE_SIZE = 60  # Top-ranked tweets that represent a candidate.
RECENTRING_ROUNDS = 2  # Rounds of selecting a core's neighbours and moving the centroid.
MIN_RELATIVE_SIMILARITY = 0.25  # A member's similarity to the centroid, relative to the core's median.
STRICT_MIN_RELATIVE_SIMILARITY = 0.45  # The same, where labels do not bound the candidate.
MAX_BOUNDED_FRACTION = 0.9  # Labels bound a candidate if its gain peaks within this fraction of the rows.
MIN_PURITY = 0.3  # A candidate ends where a smaller fraction of the tweets belongs to it.
MIN_RELATIVE_PROPENSITY = 0.5  # Floor of inverse-propensity weighting, relative to the mean rate.
MIN_HIDDEN_FAMILIARITY = 0.5  # Mean familiarity of the top tweets above which the kind is "hidden".
MIN_SHARED_TERM_RATE = 0.3  # Fraction of an unbounded candidate's top tweets that must share a term.
MIN_SHARED_TERM_LIFT = 3  # That term's rate, relative to its rate in the corpus.
MAX_TOP_TWEET_SIMILARITY = 0.7  # Similarity allowed between two top tweets.
DIVERSITY_POOL_SIZE = 40  # Best tweets from which the diverse top tweets are selected.
DUPLICATE_TOP_OVERLAP = 0.5  # Fraction of shared top tweets from which two candidates are the same.
DUPLICATE_CENTROID_COSINE = 0.55  # Centroid cosine above which two candidates are the same.

# Initial clusters and class splits. Set by judgement.

MAX_CLUSTERED_TWEETS = 5_000  # Sample size for k-means.
MAX_INITIAL_CLASSES = 10  # Clusters proposed.
MAX_CLUSTER_COUNT = 16  # Clusters fitted; the surplus absorbs tweets without a topic.
CLUSTER_COUNT_DIVISOR = 6  # The cluster count is √(tweets / this).
MIN_CLUSTER_SIZE = 10  # Tweets in a proposed cluster.
KMEANS_RESTARTS = 2  # Restarts of the Euclidean k-means that initialises the clusters.
KMEANS_INITIAL_ITERATIONS = 20  # Its iterations.
KMEANS_ITERATIONS = 6  # Iterations of spherical k-means.
MIN_SUBCLUSTER_SIZE = 12  # Tweets in each subcluster of a split class.
MIN_SUBCLUSTER_COHESION = 0.02  # Mean pairwise similarity within each subcluster.
MAX_SPLIT_COSINE = 0.1  # Cosine between subclusters below which a split is proposed.
MAX_SPLIT_PROPOSALS = 2  # Splits proposed.
MIN_OTHER_SPLIT_COUNT = 3  # Other classes that a split must be compared with to trigger.
MIN_OTHER_SPLIT_COSINE = 0.2  # The cosine that each of them must exceed.
MIN_HOMOGENEOUS_COSINE = 0.55  # The cosine that their median must exceed.
SPLIT_MEMBER_QUANTILE = 0.2  # Quantile of the subcluster's scores that an unlabelled member must reach.

# Names and evidence. Set by judgement.

MAX_NAMING_TWEETS = 150  # Top tweets from which terms are taken.
NAMING_BACKGROUND_SIZE = 400  # Other tweets that they are compared with.
MIN_TERM_COUNT = 2  # Foreground tweets that a discriminative term must occur in.
MIN_TERM_RATE = 0.04  # The same, as a fraction of the foreground.
MIN_TERM_LIFT = 2  # Its foreground rate, relative to its background rate.
MAX_DISCRIMINATIVE_TERMS = 8  # Terms for each abstraction.
MAX_NAME_TERMS = 3  # Phrases in a name.
MAX_DESCRIPTION_TERMS = 6  # Phrases in a description.
MAX_BIGRAMS = 200  # Most frequent bigrams that are considered as phrases.
MIN_BIGRAM_COUNT = 3  # Tweets that a phrase must occur in.
MIN_COLLOCATION_RATE = 0.4  # Its count, relative to that of its more frequent word.
MIN_SPELLING_SIMILARITY = 0.83  # difflib ratio that joins rumours and rumor, but not flood and blood.
MAX_CONTRAST_TWEETS = 4  # Tweets shown from the nearest class.
HIDDEN_CLASS_WEIGHT = 10  # Weight of a hidden candidate's own labels in choosing the nearest class.
MIN_RANKING_LENGTH = 40  # Lower bound on a proposal's ranked tweets.
RANKING_LENGTH_RATIO = 1.5  # Ranked tweets, relative to the estimated size.
MIN_REPORTED_TOLERANCE = 0.5  # Total tolerance above which the evidence mentions uneven labelling.
MIN_REPORTED_P_VALUE = 1e-4  # Smallest p-value that the evidence states.
MAX_REPORTED_P_VALUE = 0.2  # Largest p-value that the evidence states.

# Review of a proposal. Set by judgement.

REVIEW_BACKGROUND_SIZE = 500  # Background tweets used as negatives.
NEGATIVE_WEIGHT_RATIO = 5  # Total weight of the negatives, relative to the positives.
RERANK_PENALTY = 1  # L2 penalty in `rerank`.
MEMBERSHIP_PENALTY = 3  # L2 penalty in `probably_belong`.
MEMBERSHIP_THRESHOLD = 0.4  # Its threshold, from the negatives' median (0) to the positives' (1).
MIN_PROPOSAL_OVERLAP = 0.4  # Shared fraction of the shorter list from which two proposals are the same.

# Abstractions. Set by judgement.

MAX_VIEW_TWEETS = 3_000  # Labelled tweets sampled for the label-set views.
MIN_POSITIVES_PER_CLASS = 3  # Positives that a class needs to count in a view's macro-F1.
MAX_PROPER_NAME_WORDS = 4  # A longer run of capitalised words is a headline.

# The paper's methods. Set by judgement in reconstructing them.

MAX_LABELLED_SAMPLE = 2_500  # Labelled tweets sampled; Ward clustering is quadratic in time and memory.
MAX_UNLABELLED_SAMPLE = 4_500  # Unlabelled tweets sampled.
SUPPORT_ITERATIONS = 15  # Iterations of the support model.
FOLD_IN_RATE = 0.5  # λ: the weight of an unlabelled tweet's support in its class memberships.
CLUSTERS_PER_CLASS = 5  # GenSupp's clusters for each known class.
MIN_UNLABELLED_COUNT = 5  # Unlabelled tweets in an eligible cluster.
MAX_LABELLED_FRACTION = 0.2  # Labelled fraction of an eligible cluster.
