package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// A stage is the server's process, and the proxy's that makes bad links to it.
type stage struct {
	doors
	badLink string
	tls     *tls.Config

	dir           string
	server, proxy *exec.Cmd
	tether        io.WriteCloser
}

// open must be followed by close, also after an error.
func (s *stage) open(o options, log *os.File) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	s.server = exec.Command(self, "-serve", filepath.Join(s.dir, "data"), "-sabotage="+strconv.FormatBool(o.sabotaged))
	if s.tether, err = s.server.StdinPipe(); err != nil {
		return err
	}
	line, err := firstLine(s.server, log)
	if err == nil {
		err = json.Unmarshal([]byte(line), &s.doors)
	}
	if err != nil {
		return fmt.Errorf("the server did not start: %w", err)
	}
	cert, err := x509.ParseCertificate(s.Certificate)
	if err != nil {
		return err
	}
	s.tls = &tls.Config{RootCAs: x509.NewCertPool()}
	s.tls.RootCAs.AddCert(cert)

	s.proxy = exec.Command(o.command, "netsim", "--listen", anyPort, "--to", s.Game, "--preset", "subway", "--separate",
		"--rebind-every", "1m", "--max-clients", "5000", "--max-sockets", "10000", "--stats-every", "0")
	if line, err = firstLine(s.proxy, log); err == nil {
		_, err = fmt.Sscanf(line, "listening on %s", &s.badLink)
	}
	if err != nil {
		return fmt.Errorf("netsim did not start: %w", err)
	}
	return nil
}

func firstLine(cmd *exec.Cmd, log *os.File) (string, error) {
	cmd.Stderr = log
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	return bufio.NewReader(stdout).ReadString('\n')
}

// close drains the server, and fails unless it exits with 0.
func (s *stage) close() error {
	if s.proxy != nil && s.proxy.Process != nil {
		_, _ = s.proxy.Process.Kill(), s.proxy.Wait()
	}
	if s.server == nil || s.server.Process == nil {
		return nil
	}
	_, _ = s.tether.Write([]byte{'\n'}) // Wait tells of a server that is gone
	defer time.AfterFunc(time.Minute, func() { _ = s.server.Process.Kill() }).Stop()
	if err := s.server.Wait(); err != nil {
		return fmt.Errorf("the server did not drain cleanly: %w", err)
	}
	return nil
}

// admin keeps one connection, which is then part of the baseline.
var admin = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxConnsPerHost: 1}}

func (s *stage) get(ctx context.Context, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.Admin+path, nil)
	if err != nil {
		return nil, err
	}
	rsp, err := admin.Do(req)
	if err != nil {
		return nil, err
	}
	defer rsp.Body.Close()
	if rsp.StatusCode != http.StatusOK {
		return nil, errors.New(path + ": " + rsp.Status)
	}
	return io.ReadAll(rsp.Body)
}

// snapshot keeps what is needed to chase a leak.
func (s *stage) snapshot(ctx context.Context, when string) error {
	for name, path := range map[string]string{"metrics.txt": "/metrics", "goroutines.txt": "/goroutines?debug=1", "heap.pprof": "/heap"} {
		body, err := s.get(ctx, path)
		if err == nil {
			err = os.WriteFile(filepath.Join(s.dir, when+"-"+name), body, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
