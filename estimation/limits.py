"""Every limit on input, each set well above what people really bring.

The comment on each line is its row in docs/limits.md.
"""

STATES = 64  # States in a model
MEASUREMENTS = 64  # Measurements in a model, and inputs
PARAMETERS = 256  # Parameters in a model
DEFINITIONS = 256  # Definitions in a model
NAME_LENGTH = 80  # Characters in a name, label, unit or title
EXPRESSION_LENGTH = 4_000  # Characters in an expression
EXPRESSION_DEPTH = 40  # Levels of brackets, powers and functions in an expression
POWER = 10_000  # Size of an exponent that is written as a number
DERIVATIVE_SIZE = 20_000  # Operations in the derivative of an expression
NESTING = 12  # Levels of tables and lists in a file or a link
MODEL_TEXT = 100_000  # Characters in the model editor

FILTERS = 24  # Filters in an experiment
STEPS = 2_000_000  # Steps in a run, and rows in a table
RUNS = 10_000_000  # Runs in a study
STORED_NUMBERS = 200_000_000  # Numbers in the full record of one run of all filters
INTEGRATOR_STEPS = 100_000  # Integration steps tried between two measurements
CLOUD_STEPS = 30_000_000  # Integration steps per dt, in all, for up to 3,000 particles or members
POINT_STEPS = 10_000  # Integration steps per dt, on average, for each particle of a larger cloud
CLOUD_PARTS = 10_000  # Parts tried per dt, to add noise to particles or members
GRID_STEPS = 300_000_000  # Integration steps per dt, in all, for the exact filter's grid points

OPTION_NUMBERS = 4_096  # Numbers in an option that is a list
BANK_MEMBERS = 16  # Members of a bank of filters
QUADRATURE_POINTS = 20_000  # Points of a Gauss–Hermite filter on a nonlinear model
CLOUD_NUMBERS = 20_000_000  # Particles or ensemble members, times the states or measurements
INTEGRATED_STATES = 3  # States that the measurements involve, for the Gaussian filter

COVARIANCE_NUMBERS = 4_000_000  # Steps × (true and assumed states + measurements)², to analyse P
FITTED_VARIANCES = 40  # Variances in a fit of Q and R
SWEPT_POINTS = 100_000  # Points in a sweep
SWEPT_NUMBERS = 30_000_000  # Numbers in the record of all runs at one point of a sweep

FILE_BYTES = 256 * 2**20  # Bytes in a file on the command line, and in an unpacked workbook
TABLE_COLUMNS = 2_000  # Columns in a table
TABLE_CELLS = 40_000_000  # Cells in a table
MISSING_MARKS = 16  # Numbers that stand for "no value" in a table

DASHBOARD_STEPS = 200_000  # Steps in a simulated run on the dashboard
DASHBOARD_NUMBERS = 30_000_000  # Numbers in the full record of one run on the dashboard
DASHBOARD_SWEEP_RUNS = 200  # Runs at each point of a sweep on the Tune page
DOWNLOAD_SECONDS = 50  # Seconds to compute the results that the dashboard downloads
DENSITY_STEPS = 5_000  # Steps on the Density page
COVARIANCE_STARTS = 6  # Multiples of P0 on the Covariance page
PLOTTED_STATES = 12  # States and outputs plotted at once
STATIONS = 24  # Stations marked on a path
LINK_LENGTH = 60_000  # Characters in a link
INLINE_DATA_LENGTH = 4_000  # Characters of an opened file's data that stay in the link
UPLOAD_BYTES = 32 * 2**20  # Bytes in a file opened on the dashboard
REQUEST_BYTES = 8 * 2**20  # Bytes in a request to the dashboard, without its files
REQUEST_EDITS = 100  # Edits in a request to the dashboard

STUDENTS = 2_000  # Students in a homework
VARIATION = 1_000  # Factor on a student's true variances
SUBMISSION_BYTES = 32 * 2**20  # Bytes in a homework submission
MARKING_SECONDS = 60  # Seconds to mark a submission, unless `--seconds` says otherwise

LESSONS = 200  # Lessons in a lecturer's folder
LESSON_BYTES = 256 * 2**10  # Bytes in a lesson's file
LESSON_STEPS = 40  # Steps in a lesson
LESSON_CONTROLS = 24  # Controls in a lesson's step
LESSON_TEXT = 2_000  # Characters in a lesson's question or answer
