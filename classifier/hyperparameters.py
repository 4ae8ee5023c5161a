"""The library's tuned constants, each with its meaning and the data that it was chosen on.

Each section names one of these sources:

- Development splits: splits of the training and validation tweets of the benchmark's data sets (FIRE16,
  SMERP17, Kaggle, HumAID and `messages`). No test tweet was used.
- Set by judgement: no comparison of values is recorded. The defaults as a whole, these included, were
  checked on the development splits.

The published constants of Ghosh and Desarkar are in `methods.criteria`. Guards against division by zero,
add-half and add-one smoothing of counts, and batch sizes that change no result stay beside their code.
"""

# --- Regularisation (`linear.learner`, `methods.standard`). Chosen on the development splits.

# The loss weight of a human label, and the prior variance of a sentence vector's weights (a term's is 1).
DEFAULT_SAMPLE_WEIGHT = 4.0
DEFAULT_VECTOR_PRIOR_VARIANCE = 1.1
# The gain in out-of-fold average precision that a hyperparameter candidate must exceed.
MIN_AVERAGE_PRECISION_GAIN = 0.004

# --- Regularisation, other constants (`linear.learner`, `methods.standard`). Set by judgement.

# The multiplier of the weights fitted to source events.
DEFAULT_SOURCE_PRIOR_WEIGHT = 0.8
# Overrides that a run tries in order. The second tuple is tried only if there are source tweets.
HYPERPARAMETER_CANDIDATES = (
    {"sample_weight": 12.0},
    {"sample_weight": 1.0},
    {"vector_prior_variance": 1.8},
    {"vector_prior_variance": 0.2},
)
SOURCE_HYPERPARAMETER_CANDIDATES = ({"source_prior_weight": 0.3}, {"source_prior_weight": 1.3})
# Loss weights, relative to a human label's, of a class description, an implicit negative of a class that
# lacks NO labels, and a teacher's soft target.
DESCRIPTION_SAMPLE_WEIGHT = 1.5
WEAK_NEGATIVE_SAMPLE_WEIGHT = 0.1
SOFT_TARGET_SAMPLE_WEIGHT = 0.3
# Background tweets are added to the labelled ones as weak negatives, up to this total.
MAX_WEAK_NEGATIVES = 1000
# The prior variance of the terms in a class's description.
DESCRIPTION_PRIOR_VARIANCE = 8
# The loss weight and the vector prior variance of the fit to source events.
SOURCE_SAMPLE_WEIGHT, SOURCE_VECTOR_PRIOR_VARIANCE = 1.0, 1.5

# --- Prior mean from self-labels (`linear.prior`). Chosen on the development splits.

# The L2 norms of the prior mean in each term block and in the vector block.
SELF_LABEL_PRIOR_NORMS = (3.0, 2.5)
# The multiples of the mean variance that are added to each term's and each vector dimension's variance.
TERM_VARIANCE_SMOOTHING, VECTOR_COVARIANCE_RIDGE = 5, 0.5

# --- Prior mean, other constants (`linear.prior`). Set by judgement.

# The L2 norms of a description's prior mean in each term block and in the vector block.
DESCRIPTION_PRIOR_NORMS = (1.5, 6.0)
# A class with this many self-labels gets half of SELF_LABEL_PRIOR_NORMS.
SELF_LABEL_PSEUDOCOUNT = 3
# The fraction of the classes' mean direction that is subtracted from each class's direction.
SHARED_DIRECTION_SHRINKAGE = 0.5

# --- Training data (`linear.training_data`). Set by judgement.

# Sample sizes of the pool and of the source events.
MAX_BACKGROUND_TWEETS = 6000
MAX_SOURCE_TWEETS = 30_000
# From this many validation tweets, metrics are reported on the validation set alone.
MIN_VALIDATION_ONLY_SIZE = 200
# A class lacks negatives with fewer NO labels than ABSOLUTE_MIN_NEGATIVES, or with fewer than both
# MIN_NEGATIVES and its UNKNOWN labels.
ABSOLUTE_MIN_NEGATIVES, MIN_NEGATIVES = 3, 50
# A class with fewer YES labels than this, and fewer than MIN_NEGATIVES NO labels, is uncalibrated.
MIN_CALIBRATION_POSITIVES = 2
# The reduced count applies to the deep method, and when tweets × classes exceeds the limit.
FOLD_COUNT, REDUCED_FOLD_COUNT = 5, 3
MAX_LABELS_FOR_FULL_FOLD_COUNT = 20_000

# --- Optimisation (`linear.solver`, `linear.calibration`). Set by judgement.

# Conjugate gradient iterations, and Newton iterations of each line search and of Platt scaling.
SOLVER_ITERATIONS = 12
LINE_SEARCH_ITERATIONS = 3
PLATT_ITERATIONS = 20
# The multiple of |residual| that is added to the log loss's second derivative to bound a Newton step.
NEWTON_DAMPING = 0.05
# The solver logs a warning if a gradient norm never falls to this fraction of its initial value.
RELATIVE_GRADIENT_TOLERANCE = 0.5

# --- Calibration (`linear.calibration`). Set by judgement.

# Platt scaling: the slope's prior mean and lower bound, and the prior precisions of slope and offset.
PRIOR_SLOPE, MIN_SLOPE = 1.2, 0.2
SLOPE_PRIOR_PRECISION, OFFSET_PRIOR_PRECISION = 25, 1.0
# Importance weights: the excess of the chi-squared statistic over its degrees of freedom that is attributed
# to chance, and the pseudocount of the selected tweets' prevalence in the random sample's.
CHI_SQUARED_SLACK = 3
PREVALENCE_PSEUDOCOUNT = 2
# A smaller pool is not used for calibration or decision thresholds.
MIN_POOL_SIZE = 30
# An uncalibrated class's boundary lies this fraction of the way from the pool's median margin to that of
# its positives, clipped to a range of z-scores. The fraction is small because a proposal's tweets are the
# most typical of the class. With too few positives for a median, the lower z-score applies.
BOUNDARY_INTERPOLATION = 0.35
BOUNDARY_Z_SCORE_RANGE = (2.1, 3.0)
MIN_POSITIVES_FOR_MEDIAN = 5
# Its log-odds per standard deviation of the pool's margins, and the lower bound of that deviation.
UNCALIBRATED_SLOPE = 1.5
MIN_MARGIN_STANDARD_DEVIATION = 0.1

# --- Decision thresholds (`linear.calibration`). Set by judgement.

# A single-label threshold is proportional to these powers of the class's prevalence in the stream and of
# its fraction of the fitted labels. The thresholds sum to under 1, so scores that sum to 1 reach one.
PREVALENCE_EXPONENT, LABEL_FRACTION_EXPONENT = 0.15, 0.3
EXCLUSIVE_THRESHOLD_SUM = 0.999
# With this many randomly sampled labels, the pool and the labels weigh equally in a prevalence estimate.
RANDOM_SAMPLE_PSEUDOCOUNT = 5
# A class is predicted for at least this fraction of its expected count in the pool.
MIN_PREDICTED_POSITIVE_RATIO = 0.75
# Smoothed F1: the score's weight in a soft label, and a soft prediction's temperature in log-odds.
SOFT_LABEL_WEIGHT = 0.5
THRESHOLD_TEMPERATURE = 0.3
# The candidate thresholds: an evenly spaced grid of log-odds.
THRESHOLD_LOG_ODDS_RANGE, THRESHOLD_GRID_SIZE = (-3.5, 1.5), 51

# --- Relevance filter (`linear.relevance`, `linear.calibration`). Chosen on the development splits, and on
# the FIRE16 stream with its marked tweets, so the `stream` benchmark is not independent of these values.

# The filter needs this many relevant and irrelevant tweets, at most this fraction of labelled tweets with
# no class, and at least this out-of-distribution fraction of the pool.
MIN_FILTER_TWEETS = 10
MAX_NO_CLASS_FRACTION = 0.25
MIN_OOD_FRACTION = 0.5
# The quantile of the relevant tweets' margins at which the pool is compared with them.
OOD_TEST_QUANTILE = 0.2
# The lower bound of the estimated fraction of relevant tweets that are classified confidently.
MIN_CONFIDENT_FRACTION = 0.25
# The largest fraction of labelled relevant tweets that may fall below the filter's boundary.
MAX_FALSE_REJECTION_RATE = 0.01
# Log-odds of relevance per unit of the filter's margin, and per unit of confidence margin.
FILTER_SLOPE, CONFIDENCE_SLOPE = 2, 4
# Loss weights of a labelled relevant tweet and of a confidently classified pool tweet.
FILTER_SAMPLE_WEIGHT, CONFIDENT_SAMPLE_WEIGHT = 1, 0.3
# The lowest log-odds at which a class can override the filter.
MIN_CONFIDENT_LOG_ODDS = 2.0
# A pool tweet is a negative example only if its confidence margin is this far below 0.
MIN_IRRELEVANCE_MARGIN = 1

# --- Stacking (`linear.stacking`). Chosen on the development splits of the multi-label data sets.

# A label's loss weight is the total divided by the class count, up to the maximum: the kernel overfits
# more in higher dimensions.
MAX_STACKER_SAMPLE_WEIGHT, STACKER_TOTAL_SAMPLE_WEIGHT = 3.5, 21
# A positive correction is multiplied by this power of the tweet's relevance.
RELEVANCE_EXPONENT = 30
# The kernel's inputs are tanh(log_odds / LOG_ODDS_TANH_SCALE).
LOG_ODDS_TANH_SCALE = 4.5

# --- Stacking, other constants (`linear.stacking`). Set by judgement.

# The Nyström approximation's size, the ridge on its eigenvalues, and the RBF kernel's coefficient.
MAX_LANDMARKS = 128
NYSTROM_RIDGE = 1e-2
RBF_GAMMA = 0.5
# A class with this many positives gets half the loss weight: from fewer, the stacker only lowers its scores.
HALF_WEIGHT_POSITIVE_COUNT = 15

# --- Self-training (`methods.standard`). Set by judgement.

# With fewer labelled tweets, a run selects no hyperparameters and keeps iteration FEW_SHOT_ITERATIONS.
MIN_LABELS_FOR_SELECTION = 100
FEW_SHOT_ITERATIONS = 3
# The iteration limit of any other run.
MAX_ITERATIONS = 6
# The upper bound of the class size in the capacity equation.
MAX_EXPECTED_CLASS_SIZE = 400
# The lower bound of a self-label threshold, as a fraction of the decision threshold.
MIN_THRESHOLD_RATIO = 0.5
# Metrics of a class with fewer held-out positives are provisional.
MIN_RELIABLE_SUPPORT = 5

# --- The paper's method, where the paper gives no value (`methods.paper`). Set by judgement.

# With fewer validation tweets, a validation set is split from the training set.
MIN_PAPER_VALIDATION_SIZE = 10
# The values that are tried on the validation set: C, or the number of neighbours.
HYPERPARAMETER_GRID = {"svm": (1, 10), "liblinear": (1, 10), "logistic": (1, 10, 100), "neighbours": (5, 15)}
# The largest number of folds for an SVM's Platt scaling, and LIBLINEAR's stopping tolerance.
MAX_SVM_CALIBRATION_FOLDS = 5
LIBLINEAR_TOLERANCE = 0.01

# --- Distillation (`methods.deep`, `methods.teacher`). Set by judgement; the method has no benchmark results.

# A teacher's fewest labelled tweets, its most source tweets, and the most pool tweets that it scores.
MIN_TEACHER_LABELS = 10
MAX_TEACHER_SOURCE_TWEETS = 4000
MAX_DISTILLATION_TWEETS = 5000
# Tokens per tweet, tweets per step, and the standard deviation of the noise in length bucketing, in tokens.
MAX_TEACHER_TOKENS = 64
TEACHER_BATCH_SIZE = 16
LENGTH_BUCKET_NOISE = 3
# Fine-tuning lasts TARGET_EPOCHS or MIN_STEPS, whichever is longer, within both upper bounds.
TARGET_EPOCHS, MAX_EPOCHS = 6, 20
MIN_STEPS, MAX_STEPS = 150, 1200
# AdamW's base learning rates. The warm-up is this many times as steep as the linear decay that follows.
ENCODER_LEARNING_RATE, HEAD_LEARNING_RATE = 1e-4, 2e-3
WARMUP_SLOPE = 10
# The dropout probability, and the norm to which the encoder's gradient is clipped.
DROPOUT = 0.1
MAX_GRADIENT_NORM = 1.0

# --- Model comparison (`compare`). Set by judgement.

# With fewer shared held-out tweets, no candidate is rejected.
MIN_COMPARISON_TWEETS = 10
# A candidate is rejected if macro-F1 drops by more than MIN_F1_DROP and by more than a z-score. The lower
# z-score (one-sided, 5%) applies if average precision drops by more than MIN_AVERAGE_PRECISION_DROP.
MIN_F1_DROP = 0.01
MIN_AVERAGE_PRECISION_DROP = 0.025
Z_SCORE_WITH_RANKING_DROP, Z_SCORE_WITHOUT_RANKING_DROP = 1.645, 3
# Bootstrap draws for the standard deviation of the drop.
COMPARISON_DRAW_COUNT = 200

# --- Query strategies (`query_strategies`). The strategy was chosen on validation tweets of HumAID and
# `messages`; these values were set by judgement.

# The number of smallest-margin candidates of each class, and of candidates when there is no model.
SHORTLIST_SIZE = 300
COLD_START_SAMPLE_SIZE = 1000
# A candidate's weight is exp(-MARGIN_WEIGHT_DECAY * margin).
MARGIN_WEIGHT_DECAY = 3
# The margin of a multi-label score of 0 or 1. At 1, the many confident tweets would outweigh the uncertain.
MAX_MULTI_LABEL_MARGIN = 2

# --- Encoding and explanations (`encoder`, `model`). Set by judgement.

# The encoder truncates a tweet to this many tokens.
MAX_TOKENS = 128
# A word in an explanation must exceed this fraction of the largest word weight in its tweet.
MIN_RELATIVE_WORD_WEIGHT = 0.25
