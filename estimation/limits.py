"""Every limit on input, each set well above what people really bring."""

STATES = 64
MEASUREMENTS = 64
PARAMETERS = 256
DEFINITIONS = 256
EXPRESSION_LENGTH = 4_000  # characters
EXPRESSION_DEPTH = 40  # levels of brackets, powers and functions
POWER = 10_000  # the largest exponent that is written as a number
DERIVATIVE_SIZE = 20_000  # operations in the derivative of one expression
MODEL_TEXT = 100_000  # characters in the editor
FILTERS = 24
STEPS = 2_000_000  # rows of one run
RUNS = 10_000_000
STORED_NUMBERS = 200_000_000  # in the full record of one run of all filters
DASHBOARD_STEPS = 200_000
DASHBOARD_NUMBERS = 30_000_000
LINK_LENGTH = 60_000  # characters
FILE_BYTES = 256 * 2**20
INTEGRATOR_STEPS = 100_000  # attempts between two measurements
COVARIANCE_NUMBERS = 4_000_000  # steps × (states of world and filter + measurements)², to analyse P
COVARIANCE_STARTS = 6  # multiples of P0 on the Covariance page
FITTED_VARIANCES = 40  # in Q and R together
SWEPT_POINTS = 100_000
SWEPT_NUMBERS = 30_000_000  # in the record of all runs at one point of a sweep
DASHBOARD_SWEEP_RUNS = 200
