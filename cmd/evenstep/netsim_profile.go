package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/netsim"
)

// linkFlags are the flags that make up a netsim.Profile.
type linkFlags struct {
	preset   string
	up, down string
	given    netsim.Profile
}

func (l *linkFlags) register(cmd *cobra.Command) {
	flags, p := cmd.Flags(), &l.given
	flags.StringVar(&l.preset, "preset", "", "start from this `name`: "+strings.Join(netsim.PresetNames(), ", "))
	flags.DurationVar(&p.RTT, "rtt", 0, "the round trip")
	flags.DurationVar(&p.Jitter, "jitter", 0, "move each round trip by up to this much either way")
	flags.Var((*fraction)(&p.Loss), "loss", "the share of packets lost in each direction, as 0.05 or 5%")
	flags.Float64Var(&p.Burst, "burst", 0, "lose this many `packets` in a row on average; 0 loses each independently")
	flags.Var((*fraction)(&p.Duplicate), "duplicate", "the share of datagrams that arrive twice")
	flags.Var((*fraction)(&p.Reorder), "reorder", "the share of datagrams that are held back while others pass")
	flags.StringVar(&l.up, "up", "", "the `capacity` towards the server: a rate such as 500kbit or 2mbit, a Mahimahi trace file, or 0 for no limit")
	flags.StringVar(&l.down, "down", "", "the `capacity` towards the client, likewise")
	flags.DurationVar(&p.Queue, "queue", 500*time.Millisecond, "drop packets that would wait longer for that capacity; 0 is no limit")
	flags.IntVar(&p.SendBuffer, "send-buffer", 64<<10, "the `bytes` that a connection may have on their way in each direction")
	flags.IntVar(&p.MTU, "mtu", 0, "drop datagrams with more `bytes` of payload")
	flags.BoolVar(&p.BlockUDP, "block-udp", false, "drop every datagram")
	flags.DurationVar(&p.Outage, "outage", 0, "go dead for this long at the end of each --outage-every")
	flags.DurationVar(&p.OutageEvery, "outage-every", 0, "the period of outages")
	flags.BoolVar(&p.RandomOutages, "random-outages", false, "let the seed place each outage within its period")
}

// maxWindow bounds the memory that one connection can take.
const maxWindow = 16 << 20

func (l *linkFlags) profile(cmd *cobra.Command) (p netsim.Profile, err error) {
	p = l.given
	if cmd.Flags().Changed("preset") {
		if p, err = netsim.Preset(l.preset); err != nil {
			return p, inFlagTerms(err)
		}
		l.override(&p, cmd.Flags().Changed)
	}
	if cmd.Flags().Changed("up") {
		if p.Up, p.UpTrace, err = readCapacity(l.up); err != nil {
			return p, fmt.Errorf("--up: %w", err)
		}
	}
	if cmd.Flags().Changed("down") {
		if p.Down, p.DownTrace, err = readCapacity(l.down); err != nil {
			return p, fmt.Errorf("--down: %w", err)
		}
	}
	if p.SendBuffer > maxWindow {
		return p, fmt.Errorf("--send-buffer is %d; use at most %d", p.SendBuffer, maxWindow)
	}
	if err := p.Check(); err != nil {
		return p, inFlagTerms(err)
	}
	return p, nil
}

func (l *linkFlags) override(p *netsim.Profile, changed func(flag string) bool) {
	for flag, apply := range map[string]func(){
		"rtt":            func() { p.RTT = l.given.RTT },
		"jitter":         func() { p.Jitter = l.given.Jitter },
		"loss":           func() { p.Loss = l.given.Loss },
		"burst":          func() { p.Burst = l.given.Burst },
		"duplicate":      func() { p.Duplicate = l.given.Duplicate },
		"reorder":        func() { p.Reorder = l.given.Reorder },
		"queue":          func() { p.Queue = l.given.Queue },
		"send-buffer":    func() { p.SendBuffer = l.given.SendBuffer },
		"mtu":            func() { p.MTU = l.given.MTU },
		"block-udp":      func() { p.BlockUDP = l.given.BlockUDP },
		"outage":         func() { p.Outage = l.given.Outage },
		"outage-every":   func() { p.OutageEvery = l.given.OutageEvery },
		"random-outages": func() { p.RandomOutages = l.given.RandomOutages },
	} {
		if changed(flag) {
			apply()
		}
	}
}

// inFlagTerms rewords one of netsim's errors for someone who sees only flags.
func inFlagTerms(err error) error {
	return errors.New(strings.NewReplacer(
		"netsim: ", "", "Link.Silence", "--outage or --block-udp",
		"Profile.RTT", "--rtt", "Profile.Jitter", "--jitter", "Profile.Loss", "--loss", "Profile.Burst", "--burst",
		"Profile.Duplicate", "--duplicate", "Profile.Reorder", "--reorder", "Profile.Queue", "--queue",
		"Profile.SendBuffer", "--send-buffer", "Profile.MTU", "--mtu",
		"Profile.OutageEvery", "--outage-every", "Profile.Outage", "--outage",
	).Replace(err.Error()))
}

// readCapacity takes a rate, which it returns in bytes a second, or a trace file.
func readCapacity(text string) (int, *netsim.Trace, error) {
	if rate, ok, err := parseRate(text); ok {
		return rate, nil, err
	}
	trace, err := netsim.LoadTrace(text)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil, fmt.Errorf("%q is neither a file nor a rate such as 500kbit or 2mbit", text)
	}
	if err != nil {
		return 0, nil, inFlagTerms(err)
	}
	return 0, trace, nil
}

// parseRate's ok says whether text has the form of a rate.
func parseRate(text string) (bytesPerSecond int, ok bool, err error) {
	if text == "0" {
		return 0, true, nil
	}
	for unit, bits := range map[string]float64{"bit": 1, "kbit": 1e3, "mbit": 1e6, "gbit": 1e9} {
		number, found := strings.CutSuffix(strings.TrimSuffix(strings.ToLower(text), "/s"), unit)
		n, err := strconv.ParseFloat(number, 64)
		if !found || err != nil {
			continue
		}
		if n *= bits; !(n >= 8 && n <= 10e9) {
			return 0, true, fmt.Errorf("%s is out of range; use 8bit to 10gbit, or 0 for no limit", text)
		}
		return int(math.Round(n / 8)), true, nil
	}
	return 0, false, nil
}

// A fraction is a flag that takes 0.05 or 5%.
type fraction float64

func (f *fraction) Type() string   { return "share" }
func (f *fraction) String() string { return strconv.FormatFloat(float64(*f), 'g', -1, 64) }

func (f *fraction) Set(text string) error {
	number, percent := strings.CutSuffix(text, "%")
	n, err := strconv.ParseFloat(number, 64)
	if percent {
		n /= 100
	}
	if err != nil || !(n >= 0 && n <= 1) {
		return errors.New("use 0 to 1, or 0% to 100%")
	}
	*f = fraction(n)
	return nil
}
