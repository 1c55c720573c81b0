package wasmhost_test

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/internal/abi"
	"github.com/evenstep/evenstep/internal/describe"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wasmhost"
)

// A forgery is a module written by hand, to do what none built by Go would. Its
// functions are the code of those exports; the others reply with nothing.
type forgery struct {
	functions map[string]string
	reply     []byte // at the address that returnReply returns
}

const (
	returnReply = "\x41\x80\x20" // i32.const 4096
	returnEmpty = "\x41\x00"
	forever     = "\x03\x40\x0c\x00\x0b\x00" // loop, br 0, end, unreachable
)

func sized(body string) string { return string(binary.AppendUvarint(nil, uint64(len(body)))) + body }

func reply(status uint32, body []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, status), uint32(len(body))), body...)
}

func (f forgery) bytes() []byte {
	d, _ := sim.Game[bool, bool]{Name: "tiny", Step: func(*bool, *sim.Tick[bool]) {}, Events: []any{true}}.Describe()
	names := strings.Fields("step abi describe reserve open save load hash encode decode")
	count := string(rune(len(names) + 1))
	types, exports, code := count, string(rune(len(names)+2))+sized("memory")+"\x02\x00", count
	for i, name := range names {
		body, given := f.functions[name]
		if !given {
			body = map[string]string{"abi": "\x41\x01", "describe": "\x41\x10", "reserve": "\x41\x80\x10"}[name]
		}
		if body == "" {
			body = returnEmpty
		}
		types += map[bool]string{false: "\x00", true: "\x01"}[name == "abi"]
		exports += sized("evenstep_"+name) + "\x00" + string(rune(i))
		code += sized("\x00" + body + "\x0b")
	}
	return []byte("\x00asm\x01\x00\x00\x00" +
		"\x01" + sized("\x03\x60\x01\x7f\x01\x7f\x60\x00\x01\x7f\x60\x00\x00") +
		"\x03" + sized(types+"\x02") + "\x05" + sized("\x01\x00\x10") +
		"\x07" + sized(exports+sized("_initialize")+"\x00"+string(rune(len(names)))) +
		"\x0a" + sized(code+sized("\x00"+f.functions["initialize"]+"\x0b")) +
		"\x0b" + sized("\x02\x00\x41\x10\x0b"+sized(string(reply(abi.OK, describe.Append(nil, d))))+"\x00"+returnReply+"\x0b"+sized(string(f.reply))))
}

func stepping(code string) forgery { return forgery{functions: map[string]string{"step": code}} }

func replying(reply []byte) forgery {
	return forgery{functions: map[string]string{"step": returnReply}, reply: reply}
}

var quick = wasmhost.Config{CallTimeout: time.Millisecond, OpenTimeout: time.Millisecond}

func open(t testing.TB, p sim.Program, setup sim.Setup) sim.Machine {
	t.Helper()
	m, err := p.Open(setup)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

func load(t *testing.T, module []byte, config wasmhost.Config) *wasmhost.Module {
	t.Helper()
	m, err := wasmhost.Load(module, config)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestAForgedModuleFailsItsOwnMachineOnly(t *testing.T) {
	events := func(e ...sim.Event) forgery { return replying(reply(abi.OK, abi.AppendEvents(nil, e))) }
	// Calls itself twice with one less, for 2^32 calls or so and no loop.
	const twice = "\x20\x00\x41\x01\x6b\x10\x00\x1a"
	for name, c := range map[string]struct {
		forgery
		want error
	}{
		"trap":            {stepping("\x00"), wasmhost.ErrCrashed},
		"wild store":      {stepping("\x41\x7f\x41\x00\x36\x02\x00" + returnEmpty), wasmhost.ErrCrashed},
		"loop":            {stepping(forever), wasmhost.ErrTimeout},
		"tree of calls":   {stepping("\x20\x00\x41\x70\x4a\x04\x40" + twice + twice + "\x0b" + returnEmpty), wasmhost.ErrTimeout},
		"loop of fills":   {stepping("\x03\x40\x41\x00\x41\x00\x41\x80\x80\x10\xfc\x0b\x00\x0c\x00\x0b\x00"), wasmhost.ErrTimeout},
		"wild address":    {stepping("\x41\x7c"), wasmhost.ErrReply},
		"false length":    {replying([]byte{0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff}), wasmhost.ErrReply},
		"false count":     {replying(reply(abi.OK, []byte{0xff, 0xff, 0xff, 0x7f})), wasmhost.ErrReply},
		"unknown status":  {replying(reply(7, nil)), wasmhost.ErrReply},
		"unknown event":   {events(sim.Event{Kind: 1}), wasmhost.ErrReply},
		"huge event":      {events(sim.Event{Data: make([]byte, sim.MaxEventSize+1)}), wasmhost.ErrReply},
		"too many events": {events(make([]sim.Event, sim.MaxEvents+1)...), wasmhost.ErrReply},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				module := load(t, c.bytes(), quick)
				bad, other := open(t, module, sim.Setup{}), open(t, module, sim.Setup{})
				_, err := bad.Step(&sim.Inputs{})
				if !errors.Is(err, c.want) || !strings.Contains(err.Error(), "evenstep_step") {
					t.Fatalf("got %v, want %v", err, c.want)
				}
				if again := bad.Save(0); again != err {
					t.Errorf("the next call gave %v", again)
				}
				if err := other.Save(0); err != nil {
					t.Errorf("another machine: %v", err)
				}
			})
		})
	}
}

func TestLoadSaysWhatIsWrong(t *testing.T) {
	with := func(name, code string) []byte { return forgery{functions: map[string]string{name: code}}.bytes() }
	good := forgery{}.bytes()
	for want, module := range map[string][]byte{
		"not WebAssembly":                []byte("<!doctype html>"),
		"cut short":                      good[:len(good)-1],
		"does not export its memory":     good[:8],
		"does not export evenstep_hash":  []byte(strings.Replace(string(good), "_hash", "_hush", 1)),
		"version 2 of the ABI":           with("abi", "\x41\x02"),
		"out of time in _initialize":     with("initialize", forever),
		"description is cut short":       with("describe", returnEmpty),
		"global that it does not":        with("step", "\x41\x3f\x24\x00"+returnEmpty),
		"instruction that Go does not":   with("step", "\xfd\x00"),
		`"open" from "env", that is not`: slices.Concat(good[:8], []byte("\x02"+sized("\x01"+sized("env")+sized("open")+"\x00\x00"))),
		"more than one table of":         slices.Concat(good[:8], []byte("\x04"+sized("\x01\x70\x00\x80\x80\x80\x20"))),
	} {
		synctest.Test(t, func(t *testing.T) {
			if _, err := wasmhost.Load(module, quick); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
	for _, config := range []wasmhost.Config{{MaxMemory: -1}, {MaxMemory: 1000}, {MaxMemory: 3 << 30}, {CallTimeout: -1}} {
		if _, err := wasmhost.Load(good, config); err == nil {
			t.Errorf("%+v was accepted", config)
		}
	}
}

func TestAModulesErrorIsOneShortLineAndNotFatal(t *testing.T) {
	m := open(t, load(t, replying(reply(abi.Failed, []byte("no\n\x1b[2J\xff"+strings.Repeat("x", 9000)))).bytes(), wasmhost.Config{}), sim.Setup{})
	if _, err := m.Step(&sim.Inputs{}); err == nil || !strings.HasPrefix(err.Error(), "no [2J?x") || len(err.Error()) > 1024 {
		t.Errorf("got %q", err)
	}
	if err := m.Save(0); err != nil {
		t.Error(err)
	}
	m.Close()
	if err := m.Save(0); err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("after Close: %v", err)
	}
}

func TestMachinesOfOneModuleRunSideBySide(t *testing.T) {
	hit := sim.Event{ID: sim.EventID{Tick: 1, Hash: 2, Ordinal: 3}, Data: []byte{1}, Final: true}
	module := load(t, replying(reply(abi.OK, abi.AppendEvents(nil, []sim.Event{hit}))).bytes(), wasmhost.Config{})
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			m, err := module.Open(sim.Setup{})
			if err != nil {
				t.Error(err)
				return
			}
			defer m.Close()
			var value bool
			if got, err := m.Step(&sim.Inputs{}); err != nil || len(got) != 1 || got[0].ID != hit.ID || !got[0].Final || !sim.ReadEvent(got[0], &value) || !value {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
	all.Wait()
}

// builtModule stands in for a real one in the example.
func builtModule() []byte { return replying(reply(abi.OK, abi.AppendEvents(nil, nil))).bytes() }
