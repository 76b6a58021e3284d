#!/bin/sh
# Creates Temporal's two databases, or brings them up to the server's version. It is safe to run again.
set -eu

for pair in temporal:temporal temporal_visibility:visibility; do
  tool="temporal-sql-tool --plugin postgres12 --ep postgres --port 5432 --user assay --db ${pair%:*}"
  schema=/etc/temporal/schema/postgresql/v12/${pair#*:}/versioned
  $tool update-schema -d "$schema" || { $tool create && $tool setup-schema -v 0.0 && $tool update-schema -d "$schema"; }
done
