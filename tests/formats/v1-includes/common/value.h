#pragma once
#define VALUE 1
