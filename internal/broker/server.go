package broker

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// syncEvery is the fsync policy. NATS hands each write to the kernel before it
// acknowledges it, so killing the process loses nothing. Losing the machine's
// power can lose this much from one server, which its replicas make good. An
// fsync for each write would hold a stream to a few hundred writes a second on
// many disks.
const syncEvery = time.Second

// ErrStoreInUse refuses a folder that another server has open.
var ErrStoreInUse = errors.New("another process is using it; give each its own folder, or share one NATS by URL")

// ServerConfig describes a stand-alone NATS server.
type ServerConfig struct {
	// Name must differ from those of its peers, and stay the same for one Dir.
	Name string
	// Dir is its store, which one process may use at a time.
	Dir string
	// Listen is the host:port for clients. The default is a free port on loopback.
	Listen string
	// Route is the host:port for its peers, and Peers are theirs, which may
	// include its own. Without them it is in no cluster. Routes are not
	// encrypted.
	Route string
	Peers []string
	// Token is asked of clients and peers. Beyond loopback it is required.
	Token  string
	Logger *slog.Logger
}

// A Server is a NATS server in this process.
type Server struct {
	nats    *server.Server
	lock    *os.File
	tls     bool
	closing sync.Once
}

// Serve starts a server, and returns once it listens. Its cluster may have yet to
// elect a leader, which Bucket and Stream wait for.
func Serve(cfg ServerConfig) (*Server, error) {
	o := &server.Options{ServerName: cfg.Name, Authorization: cfg.Token}
	var err error
	if o.Host, o.Port, err = address(cmp.Or(cfg.Listen, "127.0.0.1:0"), cfg.Token != ""); err != nil {
		return nil, err
	}
	if cfg.Route != "" || len(cfg.Peers) > 0 {
		if err := cfg.join(o); err != nil {
			return nil, err
		}
	}
	return start(o, cfg.Dir, cfg.Logger)
}

func (cfg ServerConfig) join(o *server.Options) (err error) {
	if cfg.Name == "" || cfg.Route == "" || len(cfg.Peers) == 0 {
		return errors.New("a member of a NATS cluster needs a name, a route address and its peers' route addresses")
	}
	// Clients keep to the addresses that they were given, which may be proxies.
	o.Cluster = server.ClusterOpts{Name: "evenstep", NoAdvertise: true}
	if o.Cluster.Host, o.Cluster.Port, err = address(cfg.Route, cfg.Token != ""); err != nil {
		return err
	}
	var user *url.Userinfo
	if cfg.Token != "" {
		o.Cluster.Username, o.Cluster.Password = "route", cfg.Token
		user = url.UserPassword("route", cfg.Token)
	}
	for _, peer := range cfg.Peers {
		if _, _, err := address(peer, true); err != nil {
			return err
		}
		o.Routes = append(o.Routes, &url.URL{Scheme: "nats-route", User: user, Host: peer})
	}
	return nil
}

func embed(cfg Config) (*Server, error) {
	o := &server.Options{
		ServerName: "embedded", DontListen: cfg.Listen == "",
		Username: cfg.User, Password: cfg.Password, Authorization: cfg.Token,
	}
	if cfg.Listen != "" {
		var err error
		if o.Host, o.Port, err = address(cfg.Listen, cfg.Token != "" || cfg.Password != ""); err != nil {
			return nil, err
		}
		if t := cfg.TLS; t != nil {
			if len(t.Certificates) == 0 && t.GetCertificate == nil && t.GetConfigForClient == nil {
				return nil, errors.New("an embedded NATS server that listens with TLS needs a certificate")
			}
			o.TLSConfig, o.TLSVerify = t.Clone(), t.ClientAuth == tls.RequireAndVerifyClientCert
		}
	}
	return start(o, cfg.Dir, cfg.Logger)
}

// address splits addr as NATS wants it. Unless it is guarded by credentials, it
// must be on loopback.
func address(addr string, guarded bool) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(addr)
	number, badPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || badPort != nil {
		return "", 0, fmt.Errorf("the NATS address %q is not host:port", addr)
	}
	if !guarded && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return "", 0, fmt.Errorf("NATS would be open to anyone who can reach %s; set a token, or listen on 127.0.0.1", addr)
	}
	return host, cmp.Or(int(number), server.RANDOM_PORT), nil
}

func start(o *server.Options, dir string, logger *slog.Logger) (*Server, error) {
	if dir == "" {
		return nil, errors.New("NATS needs a folder for its store, or the URL of a server")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the NATS store: %w", err)
	}
	held, err := lock(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, fmt.Errorf("the NATS store %s: %w", dir, err)
	}
	o.JetStream, o.StoreDir, o.SyncInterval, o.NoSigs = true, dir, syncEvery, true
	log := &serverLog{to: cmp.Or(logger, slog.Default()), hide: secretsOf("", o.Password, o.Authorization)}
	s := &Server{lock: held, tls: o.TLSConfig != nil}
	if s.nats, err = server.NewServer(o); err != nil {
		held.Close()
		return nil, fmt.Errorf("start NATS: %w", log.hide.err(err))
	}
	s.nats.SetLogger(log, false, false)
	s.nats.Start()
	for began := time.Now(); !s.nats.ReadyForConnections(30 * time.Millisecond); {
		if log.fatal.Load() != nil || time.Since(began) > startTimeout {
			s.Close()
			return nil, fmt.Errorf("start NATS: %s", *cmp.Or(log.fatal.Load(), new("it did not come up in time")))
		}
	}
	return s, nil
}

// Addr returns the host:port for clients.
func (s *Server) Addr() string { return s.nats.Addr().String() }

// URL returns the address for Config.URL, without credentials.
func (s *Server) URL() string {
	if s.tls {
		return "tls://" + s.Addr()
	}
	return "nats://" + s.Addr()
}

// Leads reports whether this server leads its cluster's JetStream.
func (s *Server) Leads() bool { return s.nats.JetStreamIsLeader() }

// Peers returns how many servers, itself included, it knows to be fit for
// replicas. Only the one that Leads knows of any.
func (s *Server) Peers() int { return len(s.nats.JetStreamClusterPeers()) }

// Close hands on what the server leads, stops it and frees its store.
func (s *Server) Close() {
	s.closing.Do(func() {
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
		s.lock.Close()
	})
}

// URL returns where other processes reach the embedded server, or "" if it has
// no Listen or is not embedded.
func (b *Broker) URL() string {
	if b.server == nil || b.sole != "" {
		return ""
	}
	return b.server.URL()
}
