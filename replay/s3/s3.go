// Package s3 keeps replays in S3-compatible storage. Matches are recorded into a
// local spool and uploaded when they end, so a dead store loses nothing.
//
// It is apart from package replay so that only its importers link an S3 client.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/evenstep/evenstep/internal/shelf"
)

// Config says where a [Store] is.
type Config struct {
	// Endpoint is required, as in "https://s3.example.com".
	Endpoint string
	// Bucket is required, and must exist. Prefix is a folder within it.
	Bucket, Prefix string
	// Region is asked of the bucket if it is empty.
	Region string
	// The keys are the only credentials used: nothing is looked up elsewhere.
	AccessKey, SecretKey, SessionToken string
	// Spool is the local folder where files wait for upload. Use one for each
	// bucket and prefix. A store without one cannot record.
	Spool string
	// MaxSpool is how many bytes may wait before new replays are refused with
	// ErrSpoolFull. The default is 1 GiB.
	MaxSpool int64
	// Timeout bounds the transfer of one file. The default is 2 minutes.
	Timeout time.Duration
	// Transport replaces the HTTP transport, such as for a private CA.
	Transport http.RoundTripper
	// Logger hears of failed uploads. The default is slog's.
	Logger *slog.Logger
}

// ErrSpoolFull refuses a replay while too much waits for upload.
var ErrSpoolFull = errors.New("s3: the spool is full of replays that wait for upload")

// A Store is a replay.Store in a bucket. It deletes no replay there: leave
// retention to the bucket's lifecycle rules.
type Store struct {
	config  Config
	client  *minio.Client
	spool   *shelf.Shelf // nil without one
	wake    chan struct{}
	quit    context.CancelFunc // ends the uploader after its round
	abort   context.CancelFunc // ends it at once
	stopped chan struct{}

	mu      sync.Mutex
	stats   Stats
	modules map[string]time.Time // when each was last spooled
}

// Open does not need the bucket to be reachable. It starts uploading what the
// spool holds, including the replays that a crash cut short.
func Open(config Config) (*Store, error) {
	config.MaxSpool = cmp.Or(max(config.MaxSpool, 0), 1<<30)
	config.Timeout = cmp.Or(max(config.Timeout, 0), 2*time.Minute)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.Prefix = strings.TrimPrefix(strings.Trim(config.Prefix, "/")+"/", "/")
	u, err := url.Parse(config.Endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" {
		return nil, errors.New("s3: the endpoint must be a scheme and a host, as in https://s3.example.com")
	}
	if config.Bucket == "" {
		return nil, errors.New("s3: a bucket is required")
	}
	s := &Store{config: config, wake: make(chan struct{}, 1), stopped: make(chan struct{}), modules: map[string]time.Time{}}
	s.client, err = minio.New(u.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(config.AccessKey, config.SecretKey, config.SessionToken),
		Secure: u.Scheme == "https", Region: config.Region, Transport: config.Transport,
		MaxRetries: 1, // the spool and the worker retry
	})
	if err != nil {
		return nil, fmt.Errorf("s3: %w", err)
	}
	if config.Spool == "" {
		return s, nil
	}
	if s.spool, err = shelf.Open(config.Spool); err == nil {
		_, err = s.waiting()
	}
	if err != nil {
		return nil, fmt.Errorf("s3: the spool: %w", err)
	}
	ctx, abort := context.WithCancel(context.Background())
	open, quit := context.WithCancel(ctx)
	s.abort, s.quit = abort, quit
	go s.keepUploading(ctx, open.Done())
	return s, nil
}

// Create implements replay.Store, by writing to the spool.
func (s *Store) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	if s.spool == nil {
		return nil, errors.New("s3: recording needs a Spool")
	}
	if err := s.admit(); err != nil {
		return nil, err
	}
	return s.spool.Create(ctx, name, func() { s.spooled(name) })
}

// Put implements replay.Store. With a spool, replays and modules go through it.
// A module is uploaded at most once a day, which renews it for lifecycle rules.
func (s *Store) Put(ctx context.Context, name string, data []byte) error {
	module := shelf.IsModule(name)
	if s.spool == nil || !module && !strings.HasSuffix(name, shelf.Replay) {
		return s.upload(ctx, name, bytes.NewReader(data), int64(len(data)))
	}
	s.mu.Lock()
	last, known := s.modules[name]
	s.mu.Unlock()
	if known && time.Since(last) < 24*time.Hour {
		return nil
	}
	if !module {
		if err := s.admit(); err != nil {
			return err
		}
	}
	if err := s.spool.Put(ctx, name, data); err != nil {
		return err
	}
	s.spooled(name)
	return nil
}

func (s *Store) upload(ctx context.Context, name string, data io.Reader, size int64) error {
	if err := shelf.CheckName(name); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	_, err := s.client.PutObject(ctx, s.config.Bucket, s.config.Prefix+name, data, size, minio.PutObjectOptions{SendContentMd5: true, DisableMultipart: true})
	if err != nil {
		return fmt.Errorf("s3: put %s: %w", name, err)
	}
	return nil
}

// Get implements replay.Store. It also finds what waits in the spool.
func (s *Store) Get(ctx context.Context, name string) (data []byte, err error) {
	if err := shelf.CheckName(name); err != nil {
		return nil, err
	}
	if s.spool != nil {
		if data, err := s.spool.Get(ctx, name); err == nil {
			return data, nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	body, _, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.config.Bucket, s.config.Prefix+name, minio.GetObjectOptions{})
	if err == nil {
		defer body.Close()
		data, err = shelf.ReadAll(body)
	} else if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, fmt.Errorf("s3: get %s: %w", name, err)
	}
	return data, nil
}

// List implements replay.Store. It lists what has reached the bucket.
func (s *Store) List(ctx context.Context) (names []string, err error) {
	for object := range s.client.ListObjectsIter(ctx, s.config.Bucket, minio.ListObjectsOptions{Prefix: s.config.Prefix}) {
		if object.Err != nil {
			return nil, fmt.Errorf("s3: list %s: %w", s.config.Bucket, object.Err)
		}
		if name := strings.TrimPrefix(object.Key, s.config.Prefix); name != "" && !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	return names, ctx.Err()
}

// Delete implements replay.Store, in the bucket.
func (s *Store) Delete(ctx context.Context, name string) error {
	if err := shelf.CheckName(name); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	if err := s.client.RemoveObject(ctx, s.config.Bucket, s.config.Prefix+name, minio.RemoveObjectOptions{}); err != nil {
		return fmt.Errorf("s3: delete %s: %w", name, err)
	}
	return nil
}
