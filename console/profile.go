package console

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"
)

const longestProfile = 5 * time.Minute

// serveProfile stands in for net/http/pprof, whose mere import would put the
// profiles on http.DefaultServeMux, which a game may serve to its players.
func serveProfile(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	switch name := r.PathValue("name"); name {
	case "":
		fmt.Fprint(w, "profile?seconds=30\ntrace?seconds=1\n")
		for _, p := range pprof.Profiles() {
			fmt.Fprintln(w, p.Name())
		}
	case "profile":
		record(w, r, "30", pprof.StartCPUProfile, pprof.StopCPUProfile)
	case "trace":
		record(w, r, "1", trace.Start, trace.Stop)
	default:
		p := pprof.Lookup(name)
		if p == nil {
			refuse(w, notFound("there is no such profile; /debug/pprof/ lists them"))
			return
		} else if r.FormValue("seconds") != "" {
			refuse(w, invalid("only profile and trace take seconds; fetch this twice, and compare with pprof's -base"))
			return
		}
		debug, _ := strconv.Atoi(r.FormValue("debug"))
		if debug == 0 {
			w.Header().Set("Content-Type", "application/octet-stream")
		}
		if name == "heap" && r.FormValue("gc") == "1" {
			runtime.GC()
		}
		_ = p.WriteTo(w, debug) // only the connection can fail
	}
}

func record(w http.ResponseWriter, r *http.Request, usual string, start func(io.Writer) error, stop func()) {
	seconds, err := strconv.ParseFloat(cmp.Or(r.FormValue("seconds"), usual), 64)
	if valid := err == nil && seconds > 0 && seconds <= longestProfile.Seconds(); !valid {
		refuse(w, invalid("seconds must be over 0 and at most %v", longestProfile.Seconds()))
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := start(w); err != nil {
		refuse(w, failure{http.StatusConflict, err.Error()})
		return
	}
	defer stop()
	select {
	case <-time.After(time.Duration(seconds * float64(time.Second))):
	case <-r.Context().Done():
	}
}
