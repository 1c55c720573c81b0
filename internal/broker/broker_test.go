package broker_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/wire"
)

var quiet = slog.New(slog.DiscardHandler)

func open(t *testing.T, cfg broker.Config) *broker.Broker {
	t.Helper()
	if cfg.Logger == nil {
		cfg.Logger = quiet
	}
	b, err := broker.Open(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

func bucket(t *testing.T, b *broker.Broker) jetstream.KeyValue {
	t.Helper()
	kv, err := b.Bucket(t.Context(), jetstream.KeyValueConfig{Bucket: "things"})
	if err != nil {
		t.Fatal(err)
	}
	return kv
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("still waiting until", what)
		}
	}
}

func TestAnyTextIsOneTokenAndComesBack(t *testing.T) {
	t.Parallel()
	safe := regexp.MustCompile(`^[-_=a-zA-Z0-9]+$`)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringMatching(`[a=.*> ]{0,4}`), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })).Draw(t, "text")
		token := broker.Token(text)
		if back, err := broker.FromToken(token); !safe.MatchString(token) || back != text || err != nil {
			t.Fatalf("%q gave %q and then %q, %v", text, token, back, err)
		}
	})
	for _, bad := range []string{"", "a.b", "=!", "=YQ", "=Lg=="} {
		if text, err := broker.FromToken(bad); err == nil {
			t.Errorf("%q gave %q", bad, text)
		}
	}
}

func TestOnlyOutagesAreUnavailable(t *testing.T) {
	t.Parallel()
	for _, err := range []error{nats.ErrTimeout, nats.ErrNoResponders, context.DeadlineExceeded, &jetstream.APIError{ErrorCode: 10008}} {
		got := broker.Unavailable(fmt.Errorf("put: %w", err))
		if reason, _ := errors.AsType[*wire.Error](got); reason != wire.ErrUnavailable || !errors.Is(got, err) {
			t.Errorf("%v became %v", err, got)
		}
	}
	for _, err := range []error{nil, context.Canceled, jetstream.ErrKeyNotFound, jetstream.ErrKeyExists, nats.ErrAuthorization} {
		if got := broker.Unavailable(err); got != err {
			t.Errorf("%v became %v", err, got)
		}
	}
}

func TestAcknowledgedWritesSurviveAKill(t *testing.T) {
	t.Parallel()
	const child = "EVENSTEP_TEST_STORE"
	if dir := os.Getenv(child); dir != "" {
		kv := bucket(t, open(t, broker.Config{Dir: dir}))
		for i := range 100_000 {
			if _, err := kv.Put(t.Context(), strconv.Itoa(i), []byte("kept")); err != nil {
				t.Fatal(err)
			}
			fmt.Println(i)
		}
		return
	}
	dir := t.TempDir()
	writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	writer.Env = append(os.Environ(), child+"="+dir)
	out, err := writer.StdoutPipe()
	if err != nil || writer.Start() != nil {
		t.Fatal("cannot start the writer:", err)
	}
	var keys []string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if keys = append(keys, lines.Text()); len(keys) == 100 {
			if _, err := broker.Open(t.Context(), broker.Config{Dir: dir}); !errors.Is(err, broker.ErrStoreInUse) {
				t.Error("a second process got", err)
			}
			_ = writer.Process.Kill() // Wait tells.
		}
	}
	if err := writer.Wait(); err == nil || len(keys) < 100 {
		t.Fatal("the writer was not killed:", keys)
	}
	b := open(t, broker.Config{Dir: dir})
	kv := bucket(t, b)
	for _, key := range keys {
		if e, err := b.Latest(t.Context(), kv, key); err != nil || string(e.Value()) != "kept" {
			t.Fatalf("key %s of %d: %v", key, len(keys), err)
		}
	}
}

func TestAWriteRefusedInAnOutageIsNotMadeLater(t *testing.T) {
	t.Parallel()
	server := brokertest.One(t)
	b := open(t, broker.Config{URL: server.URL()})
	kv := bucket(t, b)
	server.Stop()
	eventually(t, "it notices", func() bool { return !b.Connected() })
	if _, err := kv.Put(t.Context(), "refused", nil); !errors.Is(broker.Unavailable(err), wire.ErrUnavailable) {
		t.Fatal(err)
	}
	server.Restart()
	eventually(t, "it is back", func() bool {
		_, err := kv.Put(t.Context(), "made", nil)
		return err == nil && b.Connected()
	})
	if _, err := b.Latest(t.Context(), kv, "refused"); !errors.Is(err, jetstream.ErrKeyNotFound) {
		t.Fatal(err)
	}
}

func TestGamesWithPrefixesShareNothing(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	a, b := open(t, broker.Config{URL: url}), open(t, broker.Config{URL: url, Prefix: "other"})
	kv := bucket(t, a)
	if _, err := kv.Put(t.Context(), "key", nil); err != nil {
		t.Fatal(err)
	}
	if _, err := b.Latest(t.Context(), bucket(t, b), "key"); !errors.Is(err, jetstream.ErrKeyNotFound) || a.Subject("x", "y") != "evenstep.x.y" || b.Subject("x") != "other.x" {
		t.Fatal(err)
	}
	if err := kv.Delete(t.Context(), "key"); err != nil {
		t.Fatal(err)
	}
	_, hidden := a.Latest(t.Context(), kv, "key")
	if e, err := a.Last(t.Context(), kv, "key"); err != nil || e.Revision() != 2 || !errors.Is(hidden, jetstream.ErrKeyNotFound) {
		t.Fatal("a deleted key:", err, hidden)
	}
}

func TestSettingsAreUpdatedButANewerFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	b := open(t, broker.Config{Dir: t.TempDir()})
	stream := func(format string, limit int64) (jetstream.Stream, error) {
		return b.Stream(t.Context(), jetstream.StreamConfig{
			Name: "mail", Subjects: []string{b.Subject("mail")}, MaxMsgs: limit, Metadata: map[string]string{broker.FormatKey: format},
		})
	}
	_, first := stream("1", 10)
	_, published := b.JetStream().Publish(t.Context(), b.Subject("mail"), nil)
	s, err := stream("2", 20)
	if err := errors.Join(first, published, err); err != nil {
		t.Fatal(err)
	}
	if _, err := stream("1", 10); !errors.Is(err, broker.ErrNewerFormat) {
		t.Fatal(err)
	}
	if info, err := s.Info(t.Context()); err != nil || info.Config.MaxMsgs != 20 || info.Config.Metadata[broker.FormatKey] != "2" || info.State.Msgs != 1 {
		t.Fatal(info, err)
	}
}

func TestNodesOpenOneReplicatedBucketAtOnceAndReadTheirWrites(t *testing.T) {
	t.Parallel()
	var nodes sync.WaitGroup
	for _, server := range brokertest.Three(t) {
		nodes.Go(func() {
			b := open(t, broker.Config{URL: server.URL()})
			kv := bucket(t, b)
			if status, err := kv.Status(t.Context()); err != nil || status.Config().Replicas != 3 {
				t.Error("not replicated:", err)
			}
			for range 20 {
				revision, err := kv.Put(t.Context(), server.Name(), nil)
				if e, failed := b.Latest(t.Context(), kv, server.Name()); err != nil || failed != nil || e.Revision() != revision {
					t.Error("a stale read:", err, failed)
				}
			}
		})
	}
	nodes.Wait()
}
