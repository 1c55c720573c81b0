package broker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/wire"
)

const (
	// FormatKey is where a stream's or bucket's metadata gives the version of what
	// is in it. The default is 1.
	FormatKey = "evenstep_format"
	// settingsKey has a digest of the configuration, so that a node which starts
	// with the same one changes nothing.
	settingsKey = "evenstep_settings"
	// attemptTimeout bounds one try, since NATS drops requests during an election.
	attemptTimeout = 2 * time.Second
)

// ErrNewerFormat refuses a stream or bucket that a later version has written.
var ErrNewerFormat = errors.New("it was written by a newer version of Evenstep; upgrade this server, or use another prefix")

// Stream opens the stream Name(cfg.Name), on disk, and creates it or changes its
// settings if need be. Its subjects are taken as they are. Many nodes may call
// it at once. It waits out an election, for 30 s at most.
func (b *Broker) Stream(ctx context.Context, cfg jetstream.StreamConfig) (jetstream.Stream, error) {
	cfg.Name = b.Name(cfg.Name)
	return b.stream(ctx, cfg)
}

func (b *Broker) stream(ctx context.Context, cfg jetstream.StreamConfig) (s jetstream.Stream, err error) {
	cfg.Storage, cfg.Replicas = jetstream.FileStorage, 0
	cfg.Metadata = stamp(cfg.Metadata, cfg)
	err = b.ensure(ctx, cfg.Name, cfg.Metadata, func(ctx context.Context, old *jetstream.StreamConfig) (err error) {
		if old == nil {
			cfg.Replicas = b.replicas
			_, err = b.js.CreateStream(ctx, cfg)
		} else {
			cfg.Replicas, cfg.Placement = old.Replicas, old.Placement
			_, err = b.js.UpdateStream(ctx, cfg)
		}
		return err
	}, func(_ context.Context, found jetstream.Stream) error {
		s = found
		return nil
	})
	return s, err
}

// Bucket is Stream for the key-value bucket Name(cfg.Bucket).
func (b *Broker) Bucket(ctx context.Context, cfg jetstream.KeyValueConfig) (kv jetstream.KeyValue, err error) {
	cfg.Bucket = b.Name(cfg.Bucket)
	cfg.Storage, cfg.Replicas = jetstream.FileStorage, 0
	cfg.Metadata = stamp(cfg.Metadata, cfg)
	err = b.ensure(ctx, "KV_"+cfg.Bucket, cfg.Metadata, func(ctx context.Context, old *jetstream.StreamConfig) (err error) {
		if old == nil {
			cfg.Replicas = b.replicas
			_, err = b.js.CreateKeyValue(ctx, cfg)
		} else {
			cfg.Replicas, cfg.Placement = old.Replicas, old.Placement
			_, err = b.js.UpdateKeyValue(ctx, cfg)
		}
		return err
	}, func(ctx context.Context, _ jetstream.Stream) (err error) {
		kv, err = b.js.KeyValue(ctx, cfg.Bucket)
		return err
	})
	return kv, err
}

// Objects is Stream for the object store Name(name), and returns the stream
// under it too. Only its leader answers, so a read sees every earlier write.
func (b *Broker) Objects(ctx context.Context, name string) (store jetstream.ObjectStore, s jetstream.Stream, err error) {
	name = b.Name(name)
	// This is what CreateObjectStore makes, without AllowDirect.
	s, err = b.stream(ctx, jetstream.StreamConfig{
		Name: "OBJ_" + name, Subjects: []string{"$O." + name + ".C.>", "$O." + name + ".M.>"},
		Discard: jetstream.DiscardNew, AllowRollup: true,
	})
	if err == nil {
		err = persist(ctx, func(ctx context.Context) (err error) {
			store, err = b.js.ObjectStore(ctx, name)
			return err
		})
	}
	return store, s, err
}

func stamp(metadata map[string]string, cfg any) map[string]string {
	stamped := map[string]string{FormatKey: "1"}
	maps.Copy(stamped, metadata)
	// What cannot be marshalled here is refused when it is sent.
	settings, _ := json.Marshal(cfg)
	sum := sha256.Sum256(settings)
	stamped[settingsKey] = hex.EncodeToString(sum[:8])
	return stamped
}

// ensure looks for a stream, calls write if it is missing or differs, and then
// calls open.
func (b *Broker) ensure(ctx context.Context, name string, want map[string]string,
	write func(ctx context.Context, old *jetstream.StreamConfig) error, open func(context.Context, jetstream.Stream) error,
) error {
	format, err := strconv.Atoi(want[FormatKey])
	if err != nil {
		return fmt.Errorf("the format of NATS stream %s: %w", name, err)
	}
	err = persist(ctx, func(ctx context.Context) error {
		s, err := b.js.Stream(ctx, name)
		var old *jetstream.StreamConfig
		if err == nil {
			old = &s.CachedInfo().Config
			switch found, err := strconv.Atoi(old.Metadata[FormatKey]); {
			case err != nil:
				return errors.New("it has no format that Evenstep knows; use another prefix")
			case found > format:
				return fmt.Errorf("its format is %d, not %d: %w", found, format, ErrNewerFormat)
			case old.Metadata[settingsKey] == want[settingsKey]:
				return open(ctx, s)
			}
		} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		if err = write(ctx, old); err != nil {
			return err
		}
		if s, err = b.js.Stream(ctx, name); err != nil {
			return err
		}
		return open(ctx, s)
	})
	if err != nil {
		return fmt.Errorf("open NATS stream %s: %w", name, err)
	}
	return nil
}

// persist retries through elections, and races with other nodes that start.
func persist(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	timeout := attemptTimeout
	return Retry(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err := try(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			timeout += attemptTimeout / 2
		}
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) || errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrBucketNotFound) {
			return fmt.Errorf("%w: %w", wire.ErrUnavailable, err)
		}
		return err
	})
}
