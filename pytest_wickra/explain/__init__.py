"""Why a case is red, or what a bless changed: as findings, and as text, HTML and JSON."""
