package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"
)

// exchange sends a message of the tutorials' protocol, and returns the next without its length.
func exchange(t *testing.T, conn net.Conn, message string) string {
	t.Helper()
	var size uint32
	_, err := io.WriteString(conn, message)
	if err == nil {
		err = binary.Read(conn, binary.LittleEndian, &size)
	}
	answer := make([]byte, size)
	if err == nil {
		_, err = io.ReadFull(conn, answer)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(answer)
}

func TestTheDemosLegacyPortEchoesAndLetsAClientPlay(t *testing.T) {
	counted := func(s string) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(len(s)))) + s }
	for codec, m := range map[string]struct{ heartbeat, echo, enter, entered, say, line string }{
		"text":  {"HeartBeat", "Echo 你好  1.50 ", "Enter Ann", "Enter", "Say hello", "Line"},
		"bytes": {counted("HeartBeat"), counted("Echo") + "\xff\x00\x00\x80" + counted("a b"), counted("Enter") + counted("Ann"), counted("Enter"), counted("Say") + counted("hello"), counted("Line")},
	} {
		t.Run(codec, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			stdout, printed := io.Pipe()
			cmd := newDemoCommand()
			cmd.SetArgs([]string{"--listen", "127.0.0.1:0", "--data", t.TempDir(), "--bots", "0", "--legacy", "127.0.0.1:0", "--legacy-codec", codec})
			cmd.SetOut(printed)
			ended := make(chan error, 1)
			go func() {
				ended <- cmd.ExecuteContext(ctx)
				printed.Close()
			}()
			var found []string
			for lines := bufio.NewScanner(stdout); found == nil; {
				if !lines.Scan() {
					t.Fatalf("the demo ended with %v", <-ended)
				}
				found = regexp.MustCompile(`tutorial clients connect to (\S+),`).FindStringSubmatch(lines.Text())
			}
			go func() { _, _ = io.Copy(io.Discard, stdout) }()

			conn, err := net.Dial("tcp", found[1])
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			want := counted(m.echo)
			if _, err := io.WriteString(conn, counted(m.heartbeat)+want); err != nil {
				t.Fatal(err)
			}
			got := make([]byte, len(want))
			if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
				t.Errorf("got %q, %v", got, err)
			}
			if got := exchange(t, conn, counted(m.enter)); got != m.entered {
				t.Errorf("entering gave %q", got)
			}
			if got := exchange(t, conn, counted(m.say)); !strings.HasPrefix(got, m.line) || !strings.Contains(got, "Ann") || !strings.HasSuffix(got, "hello") {
				t.Errorf("speaking gave %q", got)
			}
			stop()
			if rest, err := io.ReadAll(conn); err != nil || len(rest) > 0 {
				t.Errorf("the drain gave %q, %v", rest, err)
			}
			if err := <-ended; err != nil {
				t.Error(err)
			}
		})
	}
}
