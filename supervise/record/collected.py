"""What `collect` adds to a trace file: a span for each trace that may lack others.

It is valid OTLP, so other programs can still read the file, and it stays with its trace when files are joined.
"""

# On the resource. A file with no such spans has no version of ours.
VERSION_KEY, VERSION = "supervise.collect.format", 1
LOSS_SPAN = "supervise.loss"
# Why spans may be missing.
REASON_KEY = "supervise.loss.reason"
# A span that went to an earlier file. Whoever has read that one too lacks nothing.
UNLESS_HAS_KEY = "supervise.loss.unless_has"
# Marks the log records that are kept, as they may give a run's verdict.
EVALUATION_KEY = "gen_ai.evaluation.name"
