# What the scripts here share. They keep to bash 3.2, which macOS ships.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
mkdir -p .tools
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

# skipped records the lines of its input for report-skips.
skipped() { cat >>"$root/.tools/skipped"; }

# sources NAME lists our own files of that name.
sources() {
	find . \( -name '.?*' -o -name node_modules -o -name dist -o -name testdata \) -prune -o -name "$1" -print | sort
}

modules() { sources go.mod | sed 's|/go.mod$||'; }

# runnable_modules leaves out the benchmarks where they do not build.
runnable_modules() {
	if [ "$(go env GOOS)" = linux ]; then
		modules
	else
		echo "the benchmarks' tests: they need Linux" | skipped
		modules | grep -v '^./bench'
	fi
}
