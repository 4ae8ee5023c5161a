"""Input limits, which docs/formats.md documents."""

MB = 1024 * 1024

MAX_FILE_BYTES = 2048 * MB
MAX_UNPACKED_BYTES = 8192 * MB
# Tweets compress about tenfold. Archives that unpack to at most `RATIO_EXEMPT_BYTES` are exempt.
MAX_COMPRESSION_RATIO = 200
RATIO_EXEMPT_BYTES = 64 * MB
MAX_ARCHIVE_DEPTH = 2
MAX_ARCHIVE_FILES = 1000
# Unlike the other formats, a workbook is held in memory while it is read.
MAX_WORKBOOK_BYTES = 512 * MB
# The memory for reading a workbook is the base, plus the ratio times its unpacked size.
WORKBOOK_BASE_MEMORY = 256 * MB
WORKBOOK_MEMORY_RATIO = 16
# The length of one line or JSON array item. A page of 500 tweets with all expansions is about 3 MB.
MAX_RECORD_LENGTH = 32 * MB
# The encoding is detected from this many bytes at the start of a file.
ENCODING_HEAD_BYTES = 4 * MB
MAX_ROW_LINES = 1000
MAX_COLUMNS = 1000
MAX_NESTING_DEPTH = 32
MAX_TEXT_LENGTH = 10_000
MAX_METADATA_LENGTH = 30_000
MAX_ID_LENGTH = 200
MAX_AUTHOR_LENGTH = 200
MAX_CLASSES = 200
MAX_CLASSES_FILE_BYTES = 8 * MB
MAX_CLASS_NAME_LENGTH = 100
