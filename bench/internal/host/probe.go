package host

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
)

// A probe counts allocations and takes profiles between the lines "begin" and
// "end" on standard input. It answers each with a line; the second is the count.
// After them, "figures" gets a game.Figures as JSON.
type probe struct {
	cpuPath, heapPath string
	admin             http.Handler
	ticks             punctuality

	cpuFile *os.File
	before  uint64
}

// serve returns when standard input ends.
func (p *probe) serve() error {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		var answer any
		var err error
		switch lines.Text() {
		case "begin":
			err = p.begin()
		case "end":
			answer, err = p.end()
		case "figures":
			answer = figures(&p.ticks, p.admin)
		default:
			err = fmt.Errorf("%q is not begin, end or figures", lines.Text())
		}
		if err == nil {
			err = json.NewEncoder(os.Stdout).Encode(answer)
		}
		if err != nil {
			return err
		}
	}
	return lines.Err()
}

func (p *probe) begin() (err error) {
	if p.cpuPath != "" {
		if p.cpuFile, err = os.Create(p.cpuPath); err != nil {
			return err
		}
		err = pprof.StartCPUProfile(p.cpuFile)
	}
	if p.heapPath != "" {
		runtime.MemProfileRate = 1
	}
	p.ticks.record(true)
	p.before = allocations()
	return err
}

func (p *probe) end() (count uint64, err error) {
	count = allocations() - p.before
	p.ticks.record(false)
	if p.cpuFile != nil {
		pprof.StopCPUProfile()
		err = p.cpuFile.Close()
	}
	if p.heapPath != "" {
		err = errors.Join(err, writeHeapProfile(p.heapPath))
	}
	return count, err
}

func allocations() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

func writeHeapProfile(path string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	runtime.GC() // the profile is as of the last collection
	return errors.Join(pprof.WriteHeapProfile(f), f.Close())
}
