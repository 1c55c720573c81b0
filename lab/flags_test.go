package lab

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/evenstep/evenstep/netsim"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "seed of the scenario and of the network")
	reportFlag = flag.String("report", "", "`file` to write the figures to, as one JSON object")
	rttFlag    = flag.Duration("rtt", 0, "round trip of the link")
	jitterFlag = flag.Duration("jitter", 0, "how far a round trip moves either way")
	lossFlag   = flag.Float64("loss", 0, "chance that a packet is lost, in each direction")
	upFlag     = flag.String("up", "", "Mahimahi `trace` of the capacity towards the server")
	downFlag   = flag.String("down", "", "Mahimahi `trace` of the capacity towards the client")
)

// seed returns the run's seed, and prints it if the test fails.
func seed(t *testing.T) uint64 {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d; repeat with -args -seed %[1]d and the same link flags", *seedFlag)
		}
	})
	return *seedFlag
}

// linkProfile returns a scenario's default link, changed by the flags that were given.
func linkProfile(t *testing.T, p netsim.Profile) netsim.Profile {
	t.Helper()
	if *rttFlag < 0 || *jitterFlag < 0 || !(*lossFlag >= 0 && *lossFlag < 1) {
		t.Fatal("-rtt and -jitter must not be negative, and -loss must be from 0 to below 1")
	}
	flag.Visit(func(f *flag.Flag) {
		var err error
		switch f.Name {
		case "rtt":
			p.RTT = *rttFlag
		case "jitter":
			p.Jitter = *jitterFlag
		case "loss":
			p.Loss = *lossFlag
		case "up":
			p.UpTrace, err = netsim.LoadTrace(*upFlag)
		case "down":
			p.DownTrace, err = netsim.LoadTrace(*downFlag)
		}
		if err != nil {
			t.Fatalf("-%s: %v", f.Name, err)
		}
	})
	return p
}

// report logs a scenario's figures and writes them to the -report file.
func report(t *testing.T, figures any) {
	t.Helper()
	text, err := json.Marshal(figures)
	if err == nil && *reportFlag != "" {
		err = os.WriteFile(*reportFlag, append(text, '\n'), 0o644)
	}
	if err != nil {
		t.Fatalf("-report: %v", err)
	}
	t.Logf("%s", text)
}
