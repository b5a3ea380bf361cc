"""Results that other programs and people wrote down: tables, paired ledgers and SWE-bench reports."""
