#pragma once

#define HIPCUB_VERSION 400200
