package sink

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// KafkaOptions say where a Kafka target writes.
type KafkaOptions struct {
	Brokers           []string
	Topic, CursorPath string
	TLS               *tls.Config // nil for plain TCP
	// Mechanism is one of SASLMechanisms, or empty for no SASL.
	Mechanism, User, Password string
}

// SASLMechanisms lists the values of KafkaOptions.Mechanism.
var SASLMechanisms = []string{"plain", "scram-sha-256", "scram-sha-512"}

// kafkaTimeout is how long a batch may go unacknowledged before the sink reports that, and connects again.
const kafkaTimeout = 30 * time.Second

// kafka is a Target that produces a record for each event. By default franz-go waits for all in-sync replicas.
type kafka struct {
	KafkaOptions
	cursor cursorFile
	client *kgo.Client
}

// NewKafka returns a Target that keeps its position in a file.
func NewKafka(options KafkaOptions) Target {
	return &kafka{KafkaOptions: options, cursor: cursorFile{path: options.CursorPath}}
}

func (k *kafka) Open(ctx context.Context) (position string, err error) {
	options := []kgo.Opt{kgo.SeedBrokers(k.Brokers...), kgo.DefaultProduceTopic(k.Topic), kgo.ClientID("rankd-sink"), kgo.AllowAutoTopicCreation()}
	if k.TLS != nil {
		options = append(options, kgo.DialTLSConfig(k.TLS))
	}
	switch login := (scram.Auth{User: k.User, Pass: k.Password}); k.Mechanism {
	case "plain":
		options = append(options, kgo.SASL(plain.Auth{User: k.User, Pass: k.Password}.AsMechanism()))
	case "scram-sha-256":
		options = append(options, kgo.SASL(login.AsSha256Mechanism()))
	case "scram-sha-512":
		options = append(options, kgo.SASL(login.AsSha512Mechanism()))
	}
	k.client, err = kgo.NewClient(options...)
	if err != nil {
		return "", setupError(fmt.Errorf("the options for Kafka: %w", err))
	}
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	if err := k.client.Ping(ctx); err != nil {
		return "", k.explain(err)
	}
	return k.cursor.read()
}

func (k *kafka) explain(err error) error {
	named := fmt.Errorf("the Kafka topic %q: %w", k.Topic, err)
	refusal, isRefusal := errors.AsType[*kerr.Error](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if isUntrusted || isRefusal && (!refusal.Retriable || refusal == kerr.UnknownTopicOrPartition) {
		return setupError(named)
	}
	return named
}

func (k *kafka) Write(ctx context.Context, events []Event, position string) error {
	records := make([]*kgo.Record, len(events))
	for i := range events {
		records[i] = &kgo.Record{Key: append(events[i].appendIdentity([]byte{'{'}), '}'), Value: events[i].appendJSON(nil)}
	}
	// An idempotent producer waits for ever for a record that it has sent. Only closing the client ends that.
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, k.client.Close)()
	if err := k.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return k.explain(err)
	}
	return k.cursor.write(position)
}

func (k *kafka) Close() {
	if k.client != nil {
		k.client.Close()
	}
}
