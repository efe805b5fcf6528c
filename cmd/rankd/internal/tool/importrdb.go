package tool

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"
)

func importRDB(context.Context, *cli.Command, *redis.Client) error { return errors.ErrUnsupported }
