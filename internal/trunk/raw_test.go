package trunk

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func rawPair(t *testing.T) (a, b net.Conn) {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer ln.Close()
	if a, err = net.Dial("tcp", ln.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if b, err = ln.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { a.Close(); b.Close() })
	return withRawCalls(a), withRawCalls(b)
}

func TestAWriteLargerThanTheSocketArrivesWholeBeforeTheEnd(t *testing.T) {
	t.Parallel()
	a, b := rawPair(t)
	sent := make([]byte, 8<<20)
	rand.Read(sent)
	written := make(chan error, 1)
	go func() {
		_, err := a.Write(sent)
		written <- errors.Join(err, a.Close())
	}()
	got, err := io.ReadAll(b)
	if err = errors.Join(err, <-written); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("read %d bytes of %d: %v", len(got), len(sent), err)
	}
}

func TestAReadEndsAtItsDeadlineAndWithItsConnection(t *testing.T) {
	t.Parallel()
	a, b := rawPair(t)
	if err := a.SetReadDeadline(time.Now().Add(time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	if _, err := a.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("at the deadline:", err)
	}
	time.AfterFunc(time.Millisecond, func() { b.Close() })
	if _, err := b.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Error("once closed:", err)
	}
}
