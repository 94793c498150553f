# shellcheck shell=bash
# Benchmarks of flowsieve, and of the parts that it shares with the daemon.

# shellcheck source=bench/measure.sh
source bench/measure.sh

to_csv=("$flowsieve" classify -o "$work/flows.csv")

against_ndpi() { race "libndpi / classify, $1" "$tools/ndpi_peer" "$2" -- "${to_csv[@]}" "$2"; }

bench_classify() {
  local link
  link=$(busy_link)
  against_ndpi "busy link" "$link"
  race "classify to JSON / to CSV" "$flowsieve" classify "$link" -o "$work/flows.json" -- "${to_csv[@]}" "$link"
  race "extract / classify to CSV" "$flowsieve" extract "$link" -o "$work/table.csv" -- "${to_csv[@]}" "$link"
}

# Inputs that nothing was tuned on.
bench_inputs() {
  local link small
  link=$(busy_link)
  small=$(busy_link plain 20000)
  against_ndpi "other networks' flows" "$(busy_link plain 200000 ndpi mercury post-quantum)"
  against_ndpi IPv6 "$(busy_link ipv6)"
  against_ndpi VXLAN "$(busy_link vxlan)"
  against_ndpi pcapng "$(once busy.pcapng editcap -F pcapng "$link" -)"
  against_ndpi "ten packets" "$(once ten.pcap editcap -F pcap -r "$small" - 1-10)"
  race "classify of gzip / gzip -t" "${to_csv[@]}" "$(once small.pcap.gz gzip -c "$small")" -- gzip -t "$work/small.pcap.gz"
  [[ -d $work/pieces ]] || { mkdir "$work/pieces" && editcap -F pcap -c 208 "$small" "$work/pieces/piece.pcap"; }
  race "classify of 1,000 files / of the same in one" "${to_csv[@]}" "$work/pieces" -- "${to_csv[@]}" "$small"
}

peak_megabytes() { command time -f %M "$@" 2>&1 >/dev/null | awk '{ print $1 / 1024 }'; }

bench_scale() {
  local large link rounds=${ROUNDS:-3}
  link=$(busy_link)
  large=$(busy_link plain 2000000)
  race "classify of ten busy links at once / of one" "${to_csv[@]}" "$large" -- "${to_csv[@]}" "$link"
  alternate peak_megabytes "${to_csv[@]}" "$large" -- peak_megabytes "${to_csv[@]}" "$link" | report "  its memory" MB
  # The same file again is another recording, so no more flows are live than in one.
  alternate peak_megabytes "${to_csv[@]}" "$link"{,,,,,,,,,} -- peak_megabytes "${to_csv[@]}" "$link" |
    report "memory for ten busy links in a row / for one" MB
  rm "$large"
}

bench_table() {
  "$tools/table_bench" --no-pci --no-telemetry --no-huge --no-shconf -m 512 -l "$core" --log-level '*:error'
}

apps_model() { once apps.json "$flowsieve" train "$data/apps/june.csv" --kernel match --packets 6 -o -; }

bench_verdicts() {
  "$tools/verdict_bench" models/pretrained/shipped.json "$(once small.csv "$flowsieve" extract "$(busy_link plain 20000)")"
  needs_data || return 0
  "$tools/verdict_bench" "$(apps_model)" "$data/apps/july.csv" "$data/apps/june.csv"
}

bench_tables() {
  needs_data || return 0
  local table=$data/apps/june.csv model
  model=$(apps_model)
  race "evaluate / classify, 150,897 rows, 53 classes" "$flowsieve" evaluate "$table" --model "$model" -- \
    "${to_csv[@]}" "$table" --model "$model"
}

bench_training() {
  needs_data || return 0
  local devices=$data/captures/iot rounds=${ROUNDS:-3}
  race "train on 550 captures / extract of them with labels" \
    "$flowsieve" train "$devices" --kernel gaussian --packets 6 --classes tls,http,dns --far 1% -o "$work/devices.json" -- \
    "$flowsieve" extract "$devices" --label dpi -o "$work/table.csv"
}

bench_limits() {
  needs_data || return 0
  bench/experiment/limits.sh "$flowsieve" "$work"
}

bench_untidy() {
  "$tools/untidy_experiment" match 6000 50
  "$tools/untidy_experiment" gaussian 6000 50
}

bench_published() {
  needs_data || return 0
  "$tools/published_experiment" "$data/apps/june.csv" "$data/apps/july.csv" "$work/published.html"
}
