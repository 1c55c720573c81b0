package broker_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/wire"
)

const anyPort = "127.0.0.1:0"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// refused wants an error that says why, and has none of the tests' secrets, which
// all contain "hush".
func refused(t *testing.T, cfg broker.Config, why string) {
	t.Helper()
	b, err := broker.Open(t.Context(), cfg)
	if err == nil {
		b.Close()
		t.Errorf("not refused for %q", why)
	} else if !strings.Contains(err.Error(), why) || strings.Contains(err.Error(), "hush") || errors.Is(err, wire.ErrUnavailable) {
		t.Errorf("want %q, got: %v", why, err)
	}
}

func TestBadConfigurationsAreRefusedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	dir, addr := t.TempDir(), brokertest.One(t).Addr()
	for why, cfg := range map[string]broker.Config{
		"needs a folder":      {},
		"prefix":              {Dir: dir, Prefix: "a.b"},
		"cannot keep 3":       {Dir: dir, Replicas: 3},
		"1 to 5":              {URL: addr, Replicas: -1},
		"needs a user":        {Dir: dir, Password: "hush"},
		"needs a password":    {Dir: dir, User: "ann", Listen: anyPort},
		"a token or a user":   {URL: addr, User: "ann", Token: "hush"},
		"needs a URL":         {Dir: dir, CredentialsFile: "x"},
		"only an embedded":    {URL: addr, Listen: anyPort},
		"not host:port":       {Dir: dir, Listen: "127.0.0.1"},
		"needs a certificate": {Dir: dir, Listen: anyPort, TLS: &tls.Config{}},
		"URL 1 of 1":          {URL: "nats://ann:hush%zz@" + addr},
		"URL 1 of 2":          {URL: "nats://ann:hush,hush@" + addr},
		"URL 2 of 2":          {URL: addr + ",nats://ann:hush/hush@" + addr},
		"listening on port":   {Dir: dir, Listen: addr, Logger: quiet},
	} {
		refused(t, cfg, why)
	}
	// They have no folder, so that nothing would listen even without the guard.
	refused(t, broker.Config{Listen: ":0"}, "open to anyone")
	for _, cfg := range []broker.ServerConfig{{Listen: "0.0.0.0:0"}, {Name: "a", Route: ":0", Peers: []string{addr}}} {
		if _, err := broker.Serve(cfg); err == nil || !strings.Contains(err.Error(), "open to anyone") {
			t.Errorf("%+v: %v", cfg, err)
		}
	}
	// A start that failed has let go of the store.
	open(t, broker.Config{Dir: dir})
}

func TestCredentialsAreCheckedAndNeverLogged(t *testing.T) {
	t.Parallel()
	file := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer file.Close()
	log := slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
	byToken := open(t, broker.Config{Dir: t.TempDir(), Listen: anyPort, Token: "hush-token", Logger: log})
	byUser := open(t, broker.Config{Dir: t.TempDir(), Listen: anyPort, User: "ann", Password: "hush-word", Logger: log})
	within := func(b *broker.Broker, credentials string) string {
		return strings.Replace(b.URL(), "//", "//"+credentials+"@", 1)
	}
	for _, cfg := range []broker.Config{
		{URL: byToken.URL()}, {URL: byToken.URL(), Token: "hush-wrong"}, {URL: within(byToken, "hush-wrong")},
		{URL: byUser.URL(), User: "ann", Password: "hush-wrong"}, {URL: within(byUser, "ann:hush-wrong")},
	} {
		cfg.Logger = log
		refused(t, cfg, "Authorization Violation")
	}
	var clients []*broker.Broker
	for _, cfg := range []broker.Config{
		{URL: byToken.URL(), Token: "hush-token"}, {URL: within(byToken, "hush-token")},
		{URL: byUser.URL(), User: "ann", Password: "hush-word"}, {URL: within(byUser, "ann:hush-word")},
	} {
		cfg.Logger = log
		clients = append(clients, open(t, cfg))
		bucket(t, clients[len(clients)-1])
	}
	byToken.Close()
	byUser.Close()
	logged := func() string { return string(must(os.ReadFile(file.Name()))) }
	eventually(t, "each logs the outage", func() bool { return strings.Count(logged(), "out of reach") >= len(clients) })
	if strings.Contains(logged(), "hush") {
		t.Error(logged())
	}
}

func TestACredentialsFileIsShown(t *testing.T) {
	t.Parallel()
	operator, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount())
	accounts := &server.MemAccResolver{}
	_ = accounts.Store(must(account.PublicKey()), must(jwt.NewAccountClaims(must(account.PublicKey())).Encode(operator))) // It cannot fail.
	s := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: accounts,
	}))
	s.Start()
	defer s.Shutdown()
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("no server")
	}
	signedBy := func(account nkeys.KeyPair) string {
		user, path := must(nkeys.CreateUser()), filepath.Join(t.TempDir(), "user.creds")
		claims := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
		if err := os.WriteFile(path, must(jwt.FormatUserConfig(claims, must(user.Seed()))), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	open(t, broker.Config{URL: s.ClientURL(), CredentialsFile: signedBy(account)})
	refused(t, broker.Config{URL: s.ClientURL(), CredentialsFile: signedBy(must(nkeys.CreateAccount()))}, "Authorization Violation")
	refused(t, broker.Config{URL: s.ClientURL(), CredentialsFile: filepath.Join(t.TempDir(), "missing")}, "missing")
}

func TestTLSIsVerifiedAndNeverDroppedFrom(t *testing.T) {
	t.Parallel()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	roots := x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(der)))
	host := open(t, broker.Config{Dir: t.TempDir(), Listen: anyPort, TLS: &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}})
	bucket(t, host)
	b := open(t, broker.Config{URL: host.URL(), TLS: &tls.Config{RootCAs: roots}})
	bucket(t, b)
	if _, err := b.Conn().TLSConnectionState(); err != nil {
		t.Error(err)
	}
	refused(t, broker.Config{URL: host.URL(), TLS: &tls.Config{RootCAs: x509.NewCertPool()}}, "certificate")
	refused(t, broker.Config{URL: brokertest.One(t).URL(), TLS: &tls.Config{RootCAs: roots}}, nats.ErrSecureConnWanted.Error())
}

func TestOpenGivesUpOnASilentServer(t *testing.T) {
	t.Parallel()
	link := brokertest.Proxy(t, brokertest.One(t).Addr())
	link.Cut()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := broker.Open(ctx, broker.Config{URL: "ann:hush@" + link.Addr()}); !errors.Is(err, wire.ErrUnavailable) || strings.Contains(err.Error(), "hush") {
		t.Fatal(err)
	}
}
