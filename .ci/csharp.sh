# The C# compiler, for scripts that have read lib.sh and set DOTNET_ROOT.
#
# Most of a compiler's run goes to warming up, so all runs share one server. The
# first starts it. A script that another calls uses its caller's.
# The server is nobody's child, so `time` leaves out its CPU.
[ -n "${EVENSTEP_CSC:-}" ] || export EVENSTEP_CSC=$scratch/csc

roslyn() {
	DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_EnableDiagnostics=0 DOTNET_TieredCompilation=0 DOTNET_gcServer=0 \
		"$DOTNET_ROOT/dotnet" "$(printf '%s\n' "$DOTNET_ROOT"/sdk/*/Roslyn/bincore/"$1".dll | sort -V | tail -n 1)" "${@:2}"
}

csc_pipe=evenstep-$(cksum <<<"$EVENSTEP_CSC" | cut -d ' ' -f 1)

csc() {
	: >"$EVENSTEP_CSC"
	roslyn csc -shared:"$csc_pipe" -keepalive:120 -nologo -noconfig -nostdlib -langversion:9 -warnaserror "$@"
}

# stop_csc is for the trap, before it removes the scratch folder.
stop_csc() { [ ! -e "$scratch/csc" ] || roslyn VBCSCompiler -pipename:"$csc_pipe" -shutdown >/dev/null || true; }
