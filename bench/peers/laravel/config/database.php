<?php

return [
    'default' => 'pgsql',
    'connections' => [
        'pgsql' => ['driver' => 'pgsql', 'url' => env('DATABASE_URL'), 'charset' => 'utf8'],
    ],
    'redis' => [
        'client' => 'phpredis',
        'default' => ['url' => env('REDIS_URL')],
    ],
];
