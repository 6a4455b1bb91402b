#pragma once /* HANDOVER: delete this file */

#include "store/keeper_notices.h" /* HANDOVER */
#include "store/keeper_socket.h"  /* HANDOVER */
#include "store/settings.h"       /* HANDOVER */
