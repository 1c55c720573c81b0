package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/evenstep/evenstep/client"
)

// A demoProcess is the built command, serving on ports of its own choice.
type demoProcess struct {
	cmd         *exec.Cmd
	stderr      bytes.Buffer
	game, admin string
}

func startDemo(t *testing.T, binary, data string, env ...string) *demoProcess {
	t.Helper()
	d := new(demoProcess)
	d.cmd = exec.CommandContext(t.Context(), binary, "demo", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0", "--data", data, "--bots", "3")
	d.cmd.Stderr, d.cmd.Env = &d.stderr, append(os.Environ(), env...)
	stdout, err := d.cmd.StdoutPipe()
	if err == nil {
		err = d.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.cmd.Wait() })
	lines := bufio.NewScanner(stdout)
	for _, addr := range []*string{&d.game, &d.admin} {
		if !lines.Scan() {
			t.Fatalf("the demo ended with %v: %s", d.cmd.Wait(), &d.stderr)
		}
		*addr = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(lines.Text())
	}
	return d
}

func (d *demoProcess) terminate(t *testing.T) {
	t.Helper()
	if err := d.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := d.cmd.Wait(); err != nil {
		t.Fatalf("after SIGTERM: %v: %s", err, &d.stderr)
	}
}

// newGuest returns a client that is still connected, and its credential.
func (d *demoProcess) newGuest(t *testing.T) (*client.Client, string) {
	t.Helper()
	issued := make(chan string, 1)
	c := client.New(client.Config{URL: d.game, OnCredential: func(token string) { issued <- token }})
	t.Cleanup(c.Close)
	if err := c.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c, <-issued
}

func fetch(t *testing.T, url string) (string, http.Header) {
	t.Helper()
	rsp, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer rsp.Body.Close()
	body, err := io.ReadAll(rsp.Body)
	if err != nil || rsp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", url, rsp.Status, err)
	}
	return string(body), rsp.Header
}

func rawFrame(id uint32, body string) []byte {
	frame := []byte{0x4D, 0x47, 1, 0}
	for _, field := range []uint32{id, 0, uint32(len(body)), crc32.ChecksumIEEE([]byte(body))} {
		frame = binary.LittleEndian.AppendUint32(frame, field)
	}
	return append(frame, body...)
}

func TestTheBuiltDemo(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send SIGTERM")
	}
	built, data := filepath.Join(t.TempDir(), "evenstep"), filepath.Join(t.TempDir(), "new", "folder")
	if output, err := exec.Command("go", "build", "-o", built, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	d := startDemo(t, built, data)

	t.Run("serves the page under a policy", func(t *testing.T) {
		page, header := fetch(t, "http://"+d.game)
		if !strings.Contains(page, "<canvas") || !strings.Contains(header.Get("Content-Security-Policy"), "script-src 'self' 'wasm-unsafe-eval';") {
			t.Errorf("header %v, page %s", header, page)
		}
	})
	t.Run("answers a raw ping on the same port", func(t *testing.T) {
		conn, err := net.Dial("tcp", d.game)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if _, err := conn.Write(rawFrame(0x101, "anyone?")); err != nil {
			t.Fatal(err)
		}
		want := rawFrame(0x102, "anyone?")
		got := make([]byte, len(want))
		if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %x, %v", got, err)
		}
	})
	t.Run("builds and serves the fight", func(t *testing.T) {
		if module, header := fetch(t, "http://"+d.game+"/fight.wasm"); !strings.HasPrefix(module, "\x00asm") || header.Get("ETag") == "" {
			t.Errorf("%d bytes, header %v", len(module), header)
		}
	})
	t.Run("records its bots' fights", func(t *testing.T) { d.checkFirstReplay(t) })
	// 300 is more than a server lets in from one address by default.
	for addr, clients := range map[string]int{d.game: 300, "ws://" + d.game: 5} {
		t.Run("takes a load of "+strconv.Itoa(clients), func(t *testing.T) {
			load := exec.Command(built, "load", "--addr", addr, "--clients", strconv.Itoa(clients), "--duration", "4s", "--json",
				"--fight="+strconv.FormatBool(clients < 300))
			var progress strings.Builder
			load.Stderr = &progress
			stdout, err := load.Output()
			if err != nil {
				t.Fatalf("%v: %s", err, &progress)
			}
			report := struct {
				Connected, Errors, Received int
				P99                         float64 `json:"rtt_p99_ms"`
			}{Errors: -1}
			err = json.Unmarshal(stdout, &report)
			if err != nil || report.Connected != clients || report.Errors != 0 || report.Received < 5*clients || report.P99 <= 0 {
				t.Errorf("%v: %s", err, stdout)
			}
			if !strings.Contains(progress.String(), "connected") {
				t.Errorf("progress %q", &progress)
			}
		})
	}
	t.Run("has metrics", func(t *testing.T) {
		fetch(t, "http://"+d.admin+"/healthz")
		if metrics, _ := fetch(t, "http://"+d.admin+"/metrics"); !regexp.MustCompile(`(?m)^evenstep_\w+\{kind="town"\} [1-9]`).MatchString(metrics) {
			t.Errorf("no town in:\n%s", metrics)
		}
	})
	t.Run("refuses a second demo in its folder", func(t *testing.T) {
		status, _, stderr := runCommand(t, "demo", "--listen", "127.0.0.1:0", "--data", data)
		if status != 1 || !strings.Contains(stderr, "another demo is using") {
			t.Errorf("status %d, %q", status, stderr)
		}
	})
	t.Run("drains, and knows its guests after a restart", func(t *testing.T) {
		guest, token := d.newGuest(t)
		d.startDuel(t)
		d.terminate(t)
		checkReplaysAreWhole(t, built, data)
		d = startDemo(t, built, data, "PATH=")
		d.checkWithoutGo(t)
		again := client.New(client.Config{URL: d.game, Token: token})
		defer again.Close()
		if err := again.Connect(t.Context()); err != nil || again.UserID() != guest.UserID() {
			t.Errorf("%q came back as %q, %v", guest.UserID(), again.UserID(), err)
		}
		d.terminate(t)
		if log := d.stderr.String(); !strings.Contains(log, "browsers cannot fight") {
			t.Errorf("without Go, the log is:\n%s", log)
		}
	})
	t.Run("as a cluster", func(t *testing.T) { checkCluster(t, built) })
}

func TestDemoAndLoadExplainBadInputInOneLine(t *testing.T) {
	// It never answers, which also makes it a server that nobody can log in to.
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "file"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	const demo = "demo --listen 127.0.0.1:0 --data . "
	addr := busy.Addr().String()
	load := "load --addr " + addr + " "
	for args, want := range map[string]string{
		demo + "--bots -1":          "--bots is -1",
		demo + "extra":              `demo takes only flags, and "extra" is none`,
		demo + "--listen 7470":      `--listen is "7470"`,
		demo + "--listen " + addr:   "choose another address with --listen",
		demo + "--admin " + addr:    "choose another address with --admin",
		demo + "--data file/folder": "cannot keep data in file/folder",
		demo + "--map absent.tmx":   "--map: ",
		demo + "--map file":         "--map: file",
		load + "--clients 0":        "--clients is 0",
		load + "--duration 0s":      "--duration is 0s",
		load + "--duration soon":    `invalid argument "soon"`,
		load + "--ramp 1h":          "--ramp is 1h",

		demo + "--legacy " + addr:    "choose another address with --legacy",
		demo + "--legacy-codec json": `--legacy-codec is "json"`,

		demo + "--role chef":       `--role is "chef"`,
		demo + "--role game":       "--role game needs --nats",
		demo + "--trunk 7":         `--trunk is "7"`,
		demo + "--fight-time 0s":   "--fight-time is 0s",
		demo + "--seat-hold 100h":  "--seat-hold is 100h",
		"cluster --listen " + addr: "choose another address with --listen",

		demo + "--role game --bots 1 --nats " + addr:      "belong on a gateway",
		"cluster --listen 127.0.0.1:0 --data file/folder": "cannot keep data in file/folder",

		load + "--clients 1 --duration 50ms":     "no client could connect to " + addr,
		"load --clients 1 --addr http://" + addr: "it must be host:port",
	} {
		status, stdout, stderr := runCommand(t, strings.Fields(args)...)
		// A slow machine may get as far as a line of progress.
		stderr = regexp.MustCompile(`(?m)^ +\d+s  connected.*\n`).ReplaceAllString(stderr, "")
		if status != 1 || stdout != "" || !strings.Contains(stderr, want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s: status %d, stdout %q, stderr %q", args, status, stdout, stderr)
		}
	}
}
