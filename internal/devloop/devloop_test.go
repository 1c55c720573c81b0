package devloop

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/lxzan/gws"
)

// The server prints its word, and writes a log into the project.
const serverSource = `package main

import (
	"os"
	"time"

	"game/duel"
)

func main() {
	os.WriteFile("server.log", []byte(time.Now().String()), 0o666)
	println("says", duel.Word, os.Args[1], os.Getenv("EVENSTEP_RELOAD"))
	time.Sleep(10 * time.Minute)
}
`

type transcript struct {
	mu   sync.Mutex
	text string
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text += string(p)
	return len(p), nil
}

// expect waits for all the patterns. It takes what has been said, and returns it.
func (s *transcript) expect(t *testing.T, patterns ...string) string {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(10 * time.Millisecond) {
		s.mu.Lock()
		text, all := s.text, true
		for _, pattern := range patterns {
			all = all && regexp.MustCompile(pattern).MatchString(text)
		}
		if all {
			s.text = ""
		}
		s.mu.Unlock()
		if all {
			return text
		} else if time.Now().After(deadline) {
			t.Fatalf("want %q in:\n%s", patterns, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type tab struct {
	gws.BuiltinEventHandler
	out io.Writer
}

func (t tab) OnMessage(_ *gws.Conn, m *gws.Message) { _, _ = t.out.Write(m.Bytes()) }

func openTab(t *testing.T, script string) *transcript {
	response, err := http.Get(script)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	heard := new(transcript)
	conn, _, err := gws.NewClient(tab{out: heard}, &gws.ClientOption{Addr: regexp.MustCompile(`ws://[^"]+`).FindString(string(text))}) //nolint:bodyclose // the connection is the body
	must(t, err)
	t.Cleanup(func() { _ = conn.NetConn().Close() })
	go conn.ReadLoop()
	return heard
}

func TestEachChangeGetsTheStepsThatItNeeds(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "my game@2...")
	save := func(name, text string) { // as editors do
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o777))
		must(t, os.WriteFile(name+"~", []byte(text), 0o666))
		must(t, os.Rename(name+"~", name))
	}
	module := func() string {
		text, err := os.ReadFile(filepath.Join(dir, "web/public/duel.wasm"))
		must(t, err)
		return string(text)
	}
	const first = "package duel\nconst Word = `one`"
	save("go.mod", "module game\ngo 1.26")
	save("main.go", serverSource)
	save("duel/duel.go", first)
	save("web/public/index.html", "1")

	said, ended := new(transcript), make(chan error, 1)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		ended <- Run(ctx, Config{
			Dir: dir, Sim: "duel", Web: "web", Server: ".", Args: []string{"argument"}, Out: said, Err: said,
			BuildSim: func(_ context.Context, dir, folder, _ string) ([]byte, error) {
				return os.ReadFile(filepath.Join(dir, folder, "duel.go"))
			},
		})
	}()
	defer func() {
		stop()
		must(t, <-ended)
	}()
	start := said.expect(t, `says one argument http\S+\n`, "npm install", "dev: built the simulation, built the server, started the server")
	heard := openTab(t, regexp.MustCompile(`http\S+`).FindString(start))

	// If one of these led to a step, it would show before the reload.
	save("duel/duel.go", first)
	save("duel/duel_test.go", "package duel")
	save("unused/unused.go", "package unused")
	save("web/public/index.html", "2")
	if text := said.expect(t, "reloaded the tabs"); !strings.HasPrefix(text, "dev: reloaded the tabs") {
		t.Errorf("a change to the page led to:\n%s", text)
	}
	heard.expect(t, "reload")

	save("duel/duel.go", "package duel\nconst Renamed = 1")
	said.expect(t, `main.go:\d+:\d+: undefined: duel.Word\ndev: the last good server goes on`)
	if module() != first {
		t.Error("the old server serves the new module")
	}

	// A repair is announced also if it leaves nothing to do.
	save("duel/duel.go", first)
	said.expect(t, `dev: built the simulation \(`)
	save("go.mod", "module")
	said.expect(t, "Go cannot read the project")
	save("go.mod", "module game\ngo 1.26")
	said.expect(t, "dev: the error is gone")

	const second = "package duel\nimport `game/a/b`\nconst Word = b.Word"
	save("a/b/b.go", "package b\nconst Word = `two`")
	save("duel/duel.go", second)
	said.expect(t, "says two", "started the server")
	if module() != second {
		t.Errorf("the module is %q", module())
	}
	save("a/b/b.go", "package b\nconst Word = `three`")
	said.expect(t, "says three", "dev: built the simulation, built the server, started")

	save("main.go", "package main\nfunc main() { panic(`boom`) }")
	said.expect(t, "boom", "dev: built the server, started", `the server ended \(exit status 2\)`)
	save("main.go", serverSource)
	said.expect(t, "says three")
}

func TestAFailedStepIsTriedAgainWhenAFileIsSaved(t *testing.T) {
	file := filepath.Join(t.TempDir(), "main.go")
	must(t, os.WriteFile(file, nil, 0o666))
	var s step
	run := func(result error) error {
		return new(builder).run(&s, []string{file}, func() (string, error) { return "", result })
	}
	failure := run(errors.New("the network is down"))
	if again := run(nil); failure == nil || again != failure {
		t.Errorf("got %v, then without a change %v", failure, again)
	}
	must(t, os.Chtimes(file, time.Time{}, time.Now().Add(time.Hour)))
	must(t, run(nil))
}

func TestAScanEndsThoughWatchingWaitsForEventsToBeRead(t *testing.T) {
	events := make(chan fsnotify.Event)
	w := watcher{Watcher: &fsnotify.Watcher{Events: events}, config: Config{Dir: t.TempDir()}, add: func(string) error {
		select { // as on Windows
		case events <- fsnotify.Event{}:
			return nil
		case <-time.After(time.Minute):
			return errors.New("nobody reads the events")
		}
	}}
	must(t, w.scan())
}

func TestABadLayoutIsRefused(t *testing.T) {
	for flag, c := range map[string]Config{"--schema": {Schema: "pb"}, "--ignore": {Ignore: []string{"../assets"}}, "--web": {Web: "."}} {
		c.Dir, c.Server = t.TempDir(), "."
		if err := Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

// The test's own executable plays dev, a server and the server's child, which holds a connection.
func TestMain(m *testing.M) {
	next := command("", os.Args[0])
	switch os.Getenv("DEVLOOP_ROLE") {
	case "":
		m.Run()
		return
	case "dev":
		next.Env = append(os.Environ(), "DEVLOOP_ROLE=server")
		_, _ = start(next, nil)
	case "server":
		next.Env = append(os.Environ(), "DEVLOOP_ROLE=child")
		_ = next.Start()
	case "child":
		if conn, err := net.Dial("tcp", os.Getenv("DEVLOOP_ADDRESS")); err == nil {
			defer conn.Close()
		}
	}
	time.Sleep(3 * time.Minute)
}

func TestNothingOutlivesALoopThatIsKilled(t *testing.T) {
	t.Parallel()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	dev := exec.Command(os.Args[0])
	dev.Env = append(os.Environ(), "DEVLOOP_ROLE=dev", "DEVLOOP_ADDRESS="+listener.Addr().String())
	must(t, dev.Start())
	must(t, listener.SetDeadline(time.Now().Add(time.Minute)))
	child, err := listener.Accept()
	must(t, errors.Join(err, dev.Process.Kill()))
	defer child.Close()
	_ = dev.Wait()
	must(t, child.SetDeadline(time.Now().Add(time.Minute)))
	if _, err := child.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the server's child lives on")
	}
}
