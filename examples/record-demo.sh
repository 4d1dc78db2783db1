#!/bin/sh
# Record the database that `moot demo` shows, with the model server at OPENAI_BASE_URL.
#
#     sh examples/record-demo.sh FOLDER JUDGE_MODEL WRITER_MODEL CHECKER_MODEL [OPTIONS FOR BOTH JOBS]
#
# The jobs run in FOLDER, and the result replaces mootcourt/storage/recorded.db.gz.
# Run it again with the same folder to go on after a failure without paying twice.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
folder=$1 judge=$2 writer=$3 checker=$4
shift 4

mkdir -p "$folder"
cd "$folder"
cp "$examples/helpdesk.csv" "$examples/rules.md" .

moot label helpdesk.csv --out labelled.csv --limit 24 --judge rules.md --method debate --model "$judge" \
    --role-model positive="$writer" --role-model negative="$writer" --role-model reflect="$checker" "$@" &
labelling=$!
sleep 20  # The jobs run side by side, and this keeps the labelling first in the list of runs.
moot optimize helpdesk.csv --judge rules.md --name helpdesk --model "$judge" \
    --purpose "Pass only the answers that an outdoor shop's help desk could stand behind, given its help page." \
    --role-model reflector="$writer" --role-model generator="$writer" --role-model checker="$checker" "$@"
wait $labelling

rm -f packed.db
moot db copy packed.db  # a copy has no free pages and no log beside it
gzip -9n < packed.db > "$examples/../mootcourt/storage/recorded.db.gz"
