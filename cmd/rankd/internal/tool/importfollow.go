package tool

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"
)

func followFlags() []cli.Flag {
	return []cli.Flag{&cli.BoolFlag{Name: "follow", Category: fromRedis, Usage: "attach to Redis as a replica, and keep applying its writes until a signal"}}
}

func importFollowing(context.Context, *cli.Command, *redis.Client) error {
	return errors.ErrUnsupported
}
