// All of tallfit.
#pragma once

#include "tallfit/buffer.hpp"
#include "tallfit/context.hpp"
#include "tallfit/descent.hpp"
#include "tallfit/device.hpp"
#include "tallfit/error.hpp"
#include "tallfit/inference.hpp"
#include "tallfit/lda.hpp"
#include "tallfit/matrix.hpp"
#include "tallfit/model_file.hpp"
#include "tallfit/moments.hpp"
#include "tallfit/pca.hpp"
#include "tallfit/regression.hpp"
#include "tallfit/ridge_path.hpp"
#include "tallfit/view.hpp"
